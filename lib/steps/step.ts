import type { z } from 'zod';
import type { CallResponse } from '@/lib/core/call';
import type { Compiler, Scope } from '@/lib/core/expression/compiler';
import type { StepFailure } from '@/lib/core/failure';
import type { Json, JsonObject } from '@/lib/core/json';
import type { MaybeDeferred, Recorded } from '@/lib/core/large-value';
import type { Issue } from '@/lib/core/problem';
import type { SignalStatus } from '@/lib/core/status';
import type { CallOutline, PreparedCall, Secrets } from '@/lib/http/prepared-call';
import type { LoopState } from './shared/loop-state';

/** A new object whenever a secret or a variable changes. */
export interface Settings {
  secrets: Secrets;
  vars: JsonObject;
  /** Keyed by the installation's secret key, so that what is stored lets nobody test a guess. */
  digest(text: string): string;
}

/** What can be told of a loop's children from how its run starts, for previews. Undefined where nothing can. */
export interface ChildrenOutline {
  workflow: string;
  foreseeItems(scope: Scope): Json[] | undefined;
  foreseeInput(scope: Scope): Json | undefined;
  /** Whatever the run's input. */
  alwaysHasItems: () => boolean;
  /** Its items follow from the run's input alone, and each child gets that same input. */
  repeatsItself: boolean;
}

export interface SignalState {
  name: string;
  payload: Recorded;
  actor: string;
  at: number;
  status: SignalStatus;
}

export interface StepView {
  scope: Scope;
  secrets: Secrets;
  now: number;
  /** When the step began, or when an operator last retried it. */
  startedAt: number;
  /** The accepted answer to an earlier `call` decision of this step. It outlives restarts and Retry. */
  answerTo(call: string): CallResponse | undefined;
  /** The content of a value that may be large. Like `scope` and `answerTo`, it throws to have that read back first. */
  read<Value extends Json>(value: MaybeDeferred<Value>): Value;
  /** The deadline that was recorded when the step began to wait. */
  until: number | undefined;
  /** Every signal that the run has received, oldest first. */
  signals: readonly SignalState[];
  /** Every signal accepted before this time is among `signals`. */
  mailReadAt: number;
  loop: LoopState | undefined;
}

export interface ChildRequest {
  index: number;
  workflow: string;
  input: Json;
  item: Json;
}

export type Decision =
  /** An output that is a call's response object is stored once. */
  | { type: 'done'; output: MaybeDeferred; signalIndex?: number }
  /** `forget` names a call whose answer was of no use, so that a Retry makes it again. */
  | { type: 'fail'; failure: StepFailure; forget?: string }
  /** The engine sends it through admission and both retry layers, then asks again or fails the step. */
  | { type: 'call'; name: string; call: PreparedCall }
  /** Ask again at `until`, or when a signal or a child's outcome arrives. */
  | { type: 'sleep'; until?: number; signal?: string }
  /** `until` has come. Ask again once the signals accepted by then have been received. */
  | { type: 'readMail'; until: number; signal: string }
  /**
   * `items` is stored, and comes back in `loop`. A loop's first spawn has `later`, which makes the requests of
   * the other items one by one, to be checked before any child starts. It may throw `ExpressionError`.
   * `concurrency` is the loop's, where it has more items than that.
   */
  | {
      type: 'spawn';
      children: ChildRequest[];
      items?: Json[];
      later?: Iterable<ChildRequest>;
      concurrency?: number;
    }
  /** System workflows only: idempotent work on the database, which answers with the next decision. */
  | { type: 'task'; name: string; args: Json };

export type TaskDecision = Extract<Decision, { type: 'done' | 'fail' | 'sleep' }>;

/** The signal that a step waits for. */
export interface AwaitedSignal {
  name: string;
  schema?: Json;
  /** What `schema` finds wrong with a payload. */
  check(payload: Json): Issue[];
  /** The step's output if no signal comes in time. Without it, the step fails then. */
  onTimeout?: (scope: Scope) => Json;
}

export interface CompiledStep {
  /** Pure, and asked again after every restart. May throw `ExpressionError`, which fails the step. */
  next(step: StepView): Decision;
  /** The calls that it can make, the one it always begins with first. */
  calls?: CallOutline[];
  children?: ChildrenOutline;
  signal?: AwaitedSignal;
}

export interface StepType<Config> {
  config: z.ZodType<Config>;
  /** The settings that a run of the step may never fill in, so that what they read need not exist. */
  conditionalSettings?: string[];
  /** `compiler` stands at the vertex's `config`. */
  compile(config: Config, compiler: Compiler): CompiledStep;
}
