import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { stringifyJson } from '@/lib/core/json';
import type { Sql } from '../database';
import { bind } from '../bind';
import { chosenRunsSql, NO_JIT, skipReasonSql } from './selection';

/** Stores the job and fixes its runs. Answers with how many there are. */
export async function insertRecovery(
  sql: Sql,
  id: string,
  request: RecoveryRequest,
  actor: string,
): Promise<number> {
  const { action, mode, reason } = request;
  await sql.query(
    'insert into recovery (id, action, mode, actor, reason, request) values ($1, $2, $3, $4, $5, $6)',
    [
      id,
      action,
      mode ?? null,
      actor,
      reason,
      // The job needs the ids only to know whether there was just one.
      stringifyJson({ ...request, runIds: request.runIds?.length === 1 ? request.runIds : undefined }),
    ],
  );

  await sql.query(NO_JIT);
  const values: unknown[] = [];
  const columns = `r.generation, r.incident, ${skipReasonSql(request, values)} as skip_reason`;
  const chosen = chosenRunsSql(request, columns, values);
  // After a Resolve or an Undo, any new failure is a reason to doubt the action.
  const incident = action === 'retry' || action === 'start_over' ? 'incident' : 'null';
  const [row] = await sql.query<{ total: number }>(
    `with items as (
       insert into recovery_item (recovery_id, run_id, generation, state, skip_reason, incident)
       select ${bind(values, id)}::uuid, id, generation,
         case when skip_reason is not null then 'skipped'
           ${action === 'retry' ? `when is_loop then 'after_children'` : ''} else 'queued' end,
         skip_reason, ${incident}
       from ${chosen} c returning 1
     ) select count(*) as total from items`,
    values,
  );
  return row?.total ?? 0;
}
