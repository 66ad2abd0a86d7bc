import type { Run } from '@/lib/contracts/runs';
import { Problem } from '@/lib/core/problem';
import { applyEvent } from '@/lib/core/run/apply-event';
import { sizeOf } from '@/lib/core/run/large-value';
import { isId } from '@/lib/core/run/run-id';
import { emptyRunState, type RunState } from '@/lib/core/run/state';
import { readRun } from '@/lib/db/runs/read-run';
import { describeSteps } from '@/lib/steps/run-machine/describe-steps';
import { RUN_OUTPUT_ID } from '@/lib/steps/run-machine/value-id';
import { payloadNeeds } from '@/lib/steps/signals/check-signal';
import { readsAhead } from '@/lib/steps/signals/look-ahead';
import type { Context } from '../context';
import { loadOutputs } from './load-values';
import { outlineUnrunnable } from './outline-unrunnable';
import { runAfterMail, signalsAfterMail } from './run-so-far';
import { BRIEF_BYTES, showValues, WHOLE_BYTES } from './show-values';

const WHOLE = { bytes: WHOLE_BYTES, attempts: 1000, signals: 1000 };
const BRIEF = { bytes: BRIEF_BYTES, attempts: 100, signals: 50 };

export const noSuchRun = (id: string) => new Problem(404, `No run has the id "${id}"`);

/** As people see it, masked. Its steps are as journalled, but a signal is there from the moment that it is accepted. */
export async function readRunState({ db }: Context, id: string) {
  const stored = isId(id) ? await readRun(db, id) : undefined;
  if (!stored) throw noSuchRun(id);
  const journalled = emptyRunState();
  for (const event of stored.events) applyEvent(journalled, event);
  const state = { ...journalled, signals: signalsAfterMail(journalled, stored.mail) };
  return { ...stored, journalled, state, source: { sql: db, runId: id } };
}

/** The most attempts that each step can list, if all together are to list about `most`. */
function attemptsInStep({ steps }: RunState, most: number): number {
  const counts = Array.from(steps.values(), ({ attempts }) => attempts.length).sort((a, b) => a - b);
  let room = most;
  for (const [index, count] of counts.entries()) {
    const share = Math.floor(room / (counts.length - index));
    if (count > share) return Math.max(1, share);
    room -= count;
  }
  return Infinity;
}

export async function getRun(context: Context, id: string, { brief = false } = {}): Promise<Run> {
  const { catalog } = context;
  const { summary, journalled, state, mail, history, source } = await readRunState(context, id);
  const { workflow, version, status } = summary;
  const graph = await catalog.graphIfRunnable(workflow, version);
  const outline = graph ?? (await outlineUnrunnable(context, summary, state));
  const most = brief ? BRIEF : WHOLE;
  const listed = { attemptsInStep: attemptsInStep(state, most.attempts), signals: most.signals };
  const described = await showValues(source, most.bytes, (show) =>
    describeSteps(outline, state, status === 'RUNNING', { show, ...listed }),
  );

  const waiting = Object.entries(described.steps).filter(([, { waitingFor }]) => waitingFor?.signal);
  if (graph && waiting.length > 0) {
    const run = runAfterMail(summary, journalled, mail, catalog.settings.vars);
    await loadOutputs(source, journalled, readsAhead(graph, journalled), BRIEF_BYTES);
    for (const [name, { waitingFor }] of waiting) {
      const wait = graph.vertices.get(name);
      if (wait && waitingFor) waitingFor.payload = payloadNeeds(graph, run, wait);
    }
  }
  const run: Run = { ...summary, ...described, history };
  const bytes = brief ? sizeOf(run.output) : 0;
  return bytes > BRIEF_BYTES ? { ...run, output: null, outputOmitted: { id: RUN_OUTPUT_ID, bytes } } : run;
}
