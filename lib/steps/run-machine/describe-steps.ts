import type { Attempt, Run, Step } from '@/lib/contracts/runs';
import { changesSomething } from '@/lib/core/call';
import { isoTime } from '@/lib/core/iso-time';
import {
  type AttemptState,
  endedWell,
  OUTPUT_STEP,
  type RunState,
  type StepState,
  undoStepOf,
} from '@/lib/core/run/state';
import type { Vertex } from '../graph';

export type VertexOutline = Pick<Vertex, 'name' | 'type' | 'after'>;

const isoIfAny = (at: number | undefined) => (at === undefined ? undefined : isoTime(at));

/** A step that was cancelled sends nothing more, so even a repeatable write stays in doubt. */
function staysInDoubt({ calls, status }: StepState, name: string): boolean {
  const call = calls.find((made) => made.name === name);
  if (!call || !changesSomething(call.policy, call.request.method)) return false;
  return call.policy.repeat === 'never' || status === 'CANCELLED';
}

function describeAttempt(attempt: AttemptState, step: StepState): Attempt {
  const { result } = attempt;
  const failure = result?.ok === false ? result : undefined;
  return {
    call: attempt.call,
    sent: attempt.sent,
    startedAt: isoTime(attempt.startedAt),
    endedAt: isoIfAny(attempt.endedAt) ?? null,
    waitedMs: attempt.waitedMs,
    retryAt: isoIfAny(attempt.retryAt),
    key: attempt.key,
    effect: attempt.sent ? (failure?.effect ?? (result ? 'applied' : null)) : 'none',
    doubtful: failure?.effect === 'unknown' && staysInDoubt(step, attempt.call),
    request: attempt.request,
    response: result?.response,
    error: failure && { kind: failure.kind, message: failure.message },
  };
}

function describeProgress(name: string, step: StepState | undefined) {
  return {
    status: step?.status ?? 'PENDING',
    error: step?.failure ? { vertex: name, ...step.failure } : null,
    attempts: step?.attempts.map((attempt) => describeAttempt(attempt, step)) ?? [],
  };
}

function describeStep({ name, type, after }: VertexOutline, state: RunState): Step {
  const step = state.steps.get(name);
  const undo = state.undoing ? state.steps.get(undoStepOf(name)) : undefined;
  const { waitingFor, loop } = step ?? {};
  return {
    type,
    after,
    ...describeProgress(name, step),
    output: step?.output ?? null,
    startedAt: isoIfAny(step?.startedAt) ?? null,
    endedAt: isoIfAny(step?.endedAt) ?? null,
    waitingFor: waitingFor && { until: isoIfAny(waitingFor.until), signal: waitingFor.signal },
    children: loop && {
      started: loop.started,
      running: loop.started - loop.succeeded - loop.failed,
      succeeded: loop.succeeded,
      failed: loop.failed,
    },
    undo: undo && describeProgress(undoStepOf(name), undo),
  };
}

/** A run's state as the API shows it. */
export function describeSteps(
  graph: { vertices: ReadonlyMap<string, VertexOutline> },
  state: RunState,
  running: boolean,
): Pick<Run, 'steps' | 'signals' | 'unknownEvent'> {
  const steps: Run['steps'] = {};
  const { unknownEvent } = state;
  const movesOn = running && !unknownEvent && !state.undoing && !state.cancelled && state.failed.size === 0;
  for (const vertex of graph.vertices.values()) {
    const step = describeStep(vertex, state);
    // The journal has no event for joining an admission queue.
    if (
      movesOn &&
      step.status === 'PENDING' &&
      vertex.after.every((name) => endedWell(state.steps.get(name)))
    ) {
      step.status = 'RUNNING';
    }
    steps[vertex.name] = step;
  }
  if (state.steps.has(OUTPUT_STEP)) {
    const followed = new Set([...graph.vertices.values()].flatMap(({ after }) => after));
    const after = [...graph.vertices.keys()].filter((name) => !followed.has(name));
    steps[OUTPUT_STEP] = describeStep({ name: OUTPUT_STEP, type: 'TRANSFORM', after }, state);
  }
  return { steps, signals: describeSignals(state), unknownEvent };
}

export function describeSignals({ signals }: RunState): Run['signals'] {
  return signals.map(({ name, payload, actor, at, status }) => ({
    name,
    payload,
    actor,
    at: isoTime(at),
    status,
  }));
}
