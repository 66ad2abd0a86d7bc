import type { Sql } from '../database';

/**
 * Locks the runs that failed only through their loops' children, and whose last such child has since been
 * recovered. A parent that a recovery is about to retry is left to it.
 */
export async function lockUnblockedParents(sql: Sql): Promise<string[]> {
  const rows = await sql.query<{ id: string }>(
    `select p.id from run p
     where p.status = 'FAILED' and p.kind = 'child_failed' and p.retry_safe_until is null
       and exists (select from mail m where m.run_id = p.id offset 0)
       and not exists (select from run c where c.parent_id = p.id and c.status in ('FAILED', 'RUNNING')
         and c.parent_vertex = any(p.failed_vertices) offset 0)
       and p.failed_vertices <@ array(select distinct c.parent_vertex from run c where c.parent_id = p.id)
       and not exists (
         select from recovery_item i join recovery v on v.id = i.recovery_id
         where i.run_id = p.id and i.state in ('queued', 'after_children') and v.status = 'RUNNING' offset 0)
     limit 500 for update of p skip locked`,
  );
  return rows.map(({ id }) => id);
}
