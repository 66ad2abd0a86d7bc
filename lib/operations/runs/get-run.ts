import type { Run } from '@/lib/contracts/runs';
import { Problem } from '@/lib/core/problem';
import { applyEvent } from '@/lib/core/run/apply-event';
import { isId } from '@/lib/core/run/run-id';
import { emptyRunState } from '@/lib/core/run/state';
import { readRun } from '@/lib/db/runs/read-run';
import { describeSignals, describeSteps } from '@/lib/steps/run-machine/describe-steps';
import { payloadNeeds } from '@/lib/steps/signals/check-signal';
import type { Context } from '../context';
import { outlineUnrunnable } from './outline-unrunnable';
import { runAfterMail } from './run-so-far';

export const noSuchRun = (id: string) => new Problem(404, `No run has the id "${id}"`);

export async function getRun(context: Context, id: string): Promise<Run> {
  const { db, catalog } = context;
  const stored = isId(id) ? await readRun(db, id) : undefined;
  if (!stored) throw noSuchRun(id);
  const { summary, events, mail, history } = stored;
  const state = emptyRunState();
  for (const event of events) applyEvent(state, event);
  const { workflow, version } = summary;
  const graph = await catalog.graphIfRunnable(workflow, version);
  const outline = graph ?? (await outlineUnrunnable(context, summary, state));
  const described = describeSteps(outline, state, summary.status === 'RUNNING');

  // Steps are shown as journalled, but a signal is shown from the moment that it is accepted.
  const run = runAfterMail(summary, state, mail, catalog.settings.vars);
  for (const [name, { waitingFor }] of Object.entries(described.steps)) {
    const wait = graph?.vertices.get(name);
    if (graph && wait && waitingFor?.signal) waitingFor.payload = payloadNeeds(graph, run, wait);
  }
  return { ...summary, ...described, signals: describeSignals(state), history };
}
