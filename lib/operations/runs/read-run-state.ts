import { Problem } from '@/lib/core/problem';
import { applyEvent } from '@/lib/core/run/apply-event';
import { isId } from '@/lib/core/run/run-id';
import { copyOfState, emptyRunState, type RunState } from '@/lib/core/run/state';
import { parseJournal } from '@/lib/db/engine/load-runs';
import type { JournalStart } from '@/lib/db/runs/journal-slices';
import { readRun } from '@/lib/db/runs/read-run';
import type { Context } from '../context';
import { runAfterMail } from './run-so-far';

export const noSuchRun = (id: string) => new Problem(404, `No run has the id "${id}"`);

async function fold({ longJournals }: Context, id: string, journal: JournalStart) {
  if (journal.isJournalLong) return longJournals.stateAfter(id, journal.journalRows);
  const state = emptyRunState();
  for (const event of parseJournal(journal.journalText).flat()) applyEvent(state, event);
  return state;
}

/** As people see it, masked. Its steps are as journalled, but a signal is there from the moment that it is accepted. */
export async function readRunState(context: Context, id: string) {
  const { db, catalog } = context;
  for (;;) {
    const stored = isId(id) ? await readRun(db, id) : undefined;
    if (!stored) throw noSuchRun(id);
    const { summary, history, journal, mail } = stored;
    const journalled = await fold(context, id, journal).catch((error: unknown) => {
      // A run that was set aside for a journal that makes no sense must still open, to be closed.
      if (!stored.isInDoubt) throw error;
      return emptyRunState();
    });
    // The run has moved on since this request read it.
    if (!journalled) continue;
    const soFar = runAfterMail(summary, copyOfState(journalled), mail, catalog.settings.vars);
    const state: RunState = { ...journalled, signals: soFar.state.signals };
    return { summary, history, state, soFar, source: { sql: db, runId: id } };
  }
}
