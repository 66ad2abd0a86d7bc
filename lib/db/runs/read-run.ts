import type { Run } from '@/lib/contracts/runs';
import { type ItemState, outcomeOfItem } from '@/lib/core/recovery';
import type { Sql } from '../database';
import { JOURNAL_OF_RUN, parseJournal } from '../engine/load-runs';
import { RUN_SUMMARY_COLUMNS, type RunSummaryRow, toRunSummary } from './summary';

type Action = Omit<Run['history'][number], 'outcome'> & { state: ItemState };

/** One statement, so that status, journal and history are of one moment. */
export async function readRun(sql: Sql, id: string) {
  const [row] = await sql.query<RunSummaryRow & { journal: string | null; actions: Action[] | null }>(
    `select ${RUN_SUMMARY_COLUMNS}, ${JOURNAL_OF_RUN} as journal,
       (select json_agg(json_build_object('recoveryId', v.id, 'action', v.action, 'mode', v.mode, 'actor', v.actor,
          'reason', v.reason, 'at', coalesce(i.acted_at, v.created_at), 'state', i.state,
          'skipReason', i.skip_reason) order by v.id)
        from recovery_item i join recovery v on v.id = i.recovery_id where i.run_id = r.id) as actions
     from run r where r.id = $1`,
    [id],
  );
  if (!row) return undefined;
  const history = (row.actions ?? []).map(({ state, ...action }) => ({
    ...action,
    at: new Date(action.at).toISOString(),
    outcome: outcomeOfItem(state),
  }));
  return { summary: toRunSummary(row), events: parseJournal(row.journal).flat(), history };
}
