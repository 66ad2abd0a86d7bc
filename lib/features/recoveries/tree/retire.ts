import { idsOf } from '@/lib/core/id';
import type { RunStatus } from '@/lib/core/status';
import type { Sql } from '@/lib/db/database';
import { closedChildMail } from '@/lib/engine/mail/messages';

/**
 * Gives ended runs their last status. A parent hears of a child that was resolved, unless the parent is retired
 * itself. Of a child that was superseded it hears nothing, since the successor reports in its place.
 */
export async function retireRuns(
  sql: Sql,
  runs: { id: string; successor?: string }[],
  status: RunStatus,
): Promise<void> {
  if (runs.length === 0) return;
  await sql.query(
    `with retired as (
       update run r set status = $3, generation = generation + 1, ended_at = now(), incident = null,
         superseded_by = t.successor
       from unnest($1::uuid[], $2::uuid[]) as t(id, successor) where r.id = t.id and r.id = any($1)
       returning r.parent_id, r.parent_vertex, r.item_index, r.status, r.superseded_by
     )
     insert into mail (run_id, message)
     select parent_id, ${closedChildMail('c')}
     from retired c where superseded_by is null and parent_id not in (select unnest($1))
       and (select status from run where id = c.parent_id) not in ('RESOLVED', 'SUPERSEDED')`,
    [idsOf(runs), runs.map(({ successor }) => successor ?? null), status],
  );
}
