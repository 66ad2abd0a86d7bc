import type { Run } from '@/lib/contracts/runs';
import { Problem } from '@/lib/core/problem';
import { applyEvent } from '@/lib/core/run/apply-event';
import { isId } from '@/lib/core/run/run-id';
import { emptyRunState } from '@/lib/core/run/state';
import { readRun } from '@/lib/db/runs/read-run';
import { describeSteps } from '@/lib/steps/run-machine/describe-steps';
import type { Context } from '../context';
import { outlineUnrunnable } from './outline-unrunnable';

export const noSuchRun = (id: string) => new Problem(404, `No run has the id "${id}"`);

export async function getRun(context: Context, id: string): Promise<Run> {
  const { db, catalog } = context;
  const stored = isId(id) ? await readRun(db, id) : undefined;
  if (!stored) throw noSuchRun(id);
  const { summary, events, history } = stored;
  const state = emptyRunState();
  for (const event of events) applyEvent(state, event);
  const { workflow, version } = summary;
  const graph =
    (await catalog.graphIfRunnable(workflow, version)) ?? (await outlineUnrunnable(context, summary, state));
  return { ...summary, ...describeSteps(graph, state, summary.status === 'RUNNING'), history };
}
