import type { Json } from '@/lib/core/json';
import { joined, type MaybeDeferred, type Recorded } from '@/lib/core/large-value';
import type { RunStatus } from '@/lib/core/status';

export interface ChildOutcome {
  index: number;
  status: RunStatus;
  output: Recorded;
  /** One of its writes went through, or may have. */
  wrote: boolean;
  /** Its Undo had begun. */
  undoing?: true;
}

export interface LoopState {
  started: number;
  succeeded: number;
  failed: number;
  /** By item index. A child that is recovered reports again. */
  outcomes: Map<number, ChildOutcome>;
  /** The loop's list. It is stored only if it reads `vars`, and so might come out differently later. */
  items?: Recorded<Json[]>;
  /** A child's output was dropped, being past the limit. */
  overflowed?: boolean;
}

export function outputsOf({ started, outcomes }: LoopState): MaybeDeferred {
  const outputs = Array.from({ length: started }, (_, index) => outcomes.get(index)?.output ?? null);
  return joined(outputs, (list) => list);
}

export function childEndedWell({ status }: ChildOutcome): boolean {
  return status === 'SUCCEEDED' || status === 'RESOLVED';
}
