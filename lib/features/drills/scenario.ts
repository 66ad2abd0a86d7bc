import type { DrilledCall, Fault } from '@/lib/contracts/drills';
import type { Json } from '@/lib/core/json';
import type { Settings } from '@/lib/steps/step';
import type { BranchChooser } from './branch-chooser';
import type { PlannedCall } from './plan';

/** A call's accepted status, or a WAIT's timeout, that sends a run down another branch. */
export type Detour = NonNullable<DrilledCall['reachedBy']>;

export interface InjectedFault {
  call: PlannedCall;
  fault: Fault;
}

/** What a run starts with. Only a loop's child has an `item`. */
export type RunData = { input: Json; item?: Json };

/** All that one simulated run, its children included, is given. */
export interface Scenario {
  input: Json;
  settings: Settings;
  startedAt: number;
  branches: BranchChooser;
  detour?: Detour;
  injected?: InjectedFault;
  /** Called for each expression that fails on the drill's data. Requests are evaluated only when this is set. */
  warn?: (path: string, message: string) => void;
}
