import type { Run } from '@/lib/contracts/runs';
import { Problem } from '@/lib/core/problem';
import { applyEvent } from '@/lib/core/run/apply-event';
import { isId } from '@/lib/core/run/run-id';
import { emptyRunState } from '@/lib/core/run/state';
import { readRun } from '@/lib/db/runs/read-run';
import { describeSteps } from '@/lib/steps/run-machine/describe-steps';
import type { Context } from '../context';

export const noSuchRun = (id: string) => new Problem(404, `No run has the id "${id}"`);

export async function getRun({ db, catalog }: Context, id: string): Promise<Run> {
  const stored = isId(id) ? await readRun(db, id) : undefined;
  if (!stored) throw noSuchRun(id);
  const { summary, events, history } = stored;
  const graph = await catalog.graph(summary.workflow, summary.version);
  const state = emptyRunState();
  for (const event of events) applyEvent(state, event);
  return { ...summary, ...describeSteps(graph, state, summary.status === 'RUNNING'), history };
}
