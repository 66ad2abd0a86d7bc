import type { Sql } from '@/lib/db/database';
import { lockTreesOf } from '@/lib/engine/tree/lock';
import { treeIsBeingMarked } from '@/lib/engine/tree/unmarked';
import { holdsUp } from './descendants';

/**
 * Over `run p`: it failed only through its children, and the last of those has since been recovered. A parent that
 * a recovery is about to act on is left to that recovery.
 */
const IS_UNBLOCKED = `p.status = 'FAILED' and p.kind = 'child_failed' and p.retry_safe_until is null
  and (p.abandoned_by is null or p.phase = 'undo') and not ${treeIsBeingMarked('p')}
  and exists (select from mail m where m.run_id = p.id and m.message ~ '^\\{"type" ?: ?"child"' offset 0)
  and not exists (select from run c where c.parent_id = p.id and c.status in ('FAILED', 'RUNNING')
    and ${holdsUp('c', 'p')} offset 0)
  and (p.phase = 'undo' or p.failed_vertices <@ array(select distinct parent_vertex from run where parent_id = p.id))
  and not exists (
    select from recovery_item i join recovery v on v.id = i.recovery_id
    where i.run_id = p.id and i.state in ('queued', 'after_children') and v.status = 'RUNNING' offset 0)`;

/** Locks the red parents that can go on by themselves, with their trees. */
export async function lockUnblockedParents(sql: Sql): Promise<string[]> {
  const idsOf = async (query: string, values?: unknown[]) =>
    (await sql.query<{ id: string }>(query, values)).map(({ id }) => id);
  const found = await idsOf(`select p.id from run p where ${IS_UNBLOCKED} limit 500`);
  if (found.length === 0) return [];
  await lockTreesOf(sql, found);
  return idsOf(
    `select p.id from run p where p.id = any($1::uuid[]) and ${IS_UNBLOCKED} for update skip locked`,
    [found],
  );
}
