import { clock } from '@/lib/core/clock';
import type { StepFailure } from '@/lib/core/failure';
import { describeEnding } from '@/lib/steps/run-machine/run-ending';
import { emptyRunState, ENGINE_STEP } from '@/lib/core/run/state';
import type { Graph, Vertex } from '@/lib/steps/graph';
import type { PendingChange } from './held-run';

/** Stands in for a stored version that no longer compiles. */
export function unrunnableGraph(name: string, why: string): Graph {
  const failure: StepFailure = {
    kind: 'expression',
    effect: 'none',
    message: `Its version cannot run: ${why}`,
  };
  const vertex: Vertex = {
    name: ENGINE_STEP,
    type: 'ASSERT',
    after: [],
    successors: [],
    readFields: [],
    step: { next: () => ({ type: 'fail', failure }) },
  };
  return {
    name,
    vertices: new Map([[ENGINE_STEP, vertex]]),
    roots: [vertex],
    checkInput: () => [],
    triggers: new Map(),
  };
}

/** Ends a run whose change the database refused. What that change held is lost, so nothing counts as safe. */
export function unrecordedChange({ id, run }: PendingChange, error: unknown): PendingChange {
  const state = emptyRunState();
  const message = `Its progress could not be stored: ${String(error)}`;
  const failure: StepFailure = { kind: 'interrupted', effect: 'unknown', message };
  state.steps.set(ENGINE_STEP, { status: 'FAILED', failure, calls: [], attempts: [] });
  state.failed.add(ENGINE_STEP);
  const ending = describeEnding(run.machine.graph, state, {
    status: 'FAILED',
    at: clock.now(),
    output: null,
  });
  const end = { ...ending, retrySafeUntil: 0, writes: [ENGINE_STEP] };
  return { id, run, sends: [], rootId: run.rootId, end, tellParent: run.mailToParent(end) };
}
