import type { Sql } from '@/lib/db/database';
import { HAS_CHILDREN } from './conditions';

/**
 * Each tree of runs has one lock, chosen by its root. Whatever abandons, resumes or replaces a run of the tree
 * holds it exclusively, and a commit that starts or ends a child shares it. So while an action holds the lock, no
 * run of the tree appears or changes its status.
 *
 * Trees share 64 locks, because a transaction can hold only a few thousand. They are always taken in order, and
 * before any row, so that no two transactions wait for each other.
 */
function locksOf(roots: string): string {
  return `(select distinct uuid_hash(root) & 63 as lock_id from ${roots} as t(root) order by 1) locks`;
}

/** For plpgsql. `roots` is an array of root ids. */
export const shareTreeLocks = (roots: string) =>
  `perform pg_advisory_xact_lock_shared(7302, lock_id) from ${locksOf(`unnest(${roots})`)};`;

/** Locks the trees of these runs until the transaction ends. A lone run that has ended is in no tree. */
export async function lockTreesOf(sql: Sql, ids: string[]): Promise<void> {
  const roots = `(select coalesce(r.root_id, r.id) from run r
    where r.id = any($1::uuid[]) and (r.parent_id is not null or r.status = 'RUNNING' or ${HAS_CHILDREN}))`;
  await sql.query(`select pg_advisory_xact_lock(7302, lock_id) from ${locksOf(roots)}`, [ids]);
}

export async function lockTrees(sql: Sql, rootIds: string[]): Promise<void> {
  await sql.query(`select pg_advisory_xact_lock(7302, lock_id) from ${locksOf('unnest($1::uuid[])')}`, [
    rootIds,
  ]);
}
