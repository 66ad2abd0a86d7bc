import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { stringifyJson } from '@/lib/core/json';
import { rulesOf } from '@/lib/core/recovery';
import { bind } from '@/lib/db/bind';
import type { Sql } from '@/lib/db/database';
import { NO_JIT } from '@/lib/db/plans';
import { toStoredRequest } from './read';
import { chosenRunsSql } from './selection';

/** Stores the job and fixes its runs. Answers with how many of them it will act on. */
export async function insertRecovery(sql: Sql, id: string, request: RecoveryRequest, actor: string) {
  const { action, mode, reason } = request;
  await sql.query(
    'insert into recovery (id, action, mode, actor, reason, request) values ($1, $2, $3, $4, $5, $6)',
    [id, action, mode ?? null, actor, reason, stringifyJson(toStoredRequest(request))],
  );

  await sql.query(NO_JIT);
  const values: unknown[] = [];
  const { childrenFirst, brings } = rulesOf(request);
  // An Undo finds a run's children when that run has its turn.
  const waits =
    childrenFirst && brings !== 'all'
      ? 'is_loop or id in (select parent_id from chosen where skip_reason is null)'
      : 'false';
  // After a Resolve or an Undo, any new failure is a reason to doubt the action.
  const incident = action === 'retry' || action === 'start_over' ? 'incident' : 'null';
  const [counts = { eligible: 0 }] = await sql.query<{ eligible: number }>(
    `with chosen as ${chosenRunsSql(request, values)}, items as (
       insert into recovery_item (recovery_id, run_id, generation, state, skip_reason, incident)
       select ${bind(values, id)}::uuid, id, generation,
         case when skip_reason is not null then 'skipped' when ${waits} then 'after_children' else 'queued' end,
         skip_reason, ${incident}
       from chosen returning state
     ) select count(*) filter (where state <> 'skipped') as eligible from items`,
    values,
  );
  return counts;
}
