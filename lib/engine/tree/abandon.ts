import { idsOf } from '@/lib/core/id';
import type { Sql } from '@/lib/db/database';
import { PLAN_FENCE } from '@/lib/db/plans';
import { CANCEL_MAIL } from '../mail/messages';
import { HAS_CHILDREN } from './conditions';

/** The runs' own work is no longer wanted, though they have yet to end or to begin their undo. */
export async function abandonRuns(sql: Sql, ids: string[]): Promise<void> {
  await sql.query(
    `update run set generation = generation + 1, abandoned_by = coalesce(abandoned_by, id)
     where id = any($1::uuid[])`,
    [ids],
  );
}

/** A run whose descendants are abandoned. */
export interface Top {
  id: string;
  /** Only this loop's children are abandoned. */
  loop?: string | null;
  /** The run that starts it over. */
  successor?: string;
}

/**
 * From now on no run below `tops` is wanted. The caller holds the lock of their trees. A tree can hold millions of
 * runs, so this only leaves a row in `pending_abandonment`, and the recovery marks the runs in later transactions.
 */
export async function abandonDescendants(sql: Sql, recoveryId: string, tops: Top[]): Promise<void> {
  if (tops.length === 0) return;
  await sql.query(
    `insert into pending_abandonment (recovery_id, root_id, top_id, successor, parent_id, loop)
     select $1, r.root_id, t.id, t.successor, t.id, t.loop
     from unnest($2::uuid[], $3::uuid[], $4::text[]) as t(id, successor, loop), lateral (
       select coalesce(root_id, id) as root_id from run r where id = t.id and ${HAS_CHILDREN} ${PLAN_FENCE}) r`,
    [
      recoveryId,
      idsOf(tops),
      tops.map(({ successor }) => successor ?? null),
      tops.map(({ loop }) => loop ?? null),
    ],
  );
}

/**
 * For a commit that holds the tree's lock. A worker may spawn children before it has read that their parent is
 * abandoned. They start abandoned too, and read their cancel before they do anything.
 */
export const abandonNewChildren = (children: string, parents: string) => `
  if exists (select from run where id = any(${parents}) and abandoned_by is not null) then
    with marked as (
      update run c set abandoned_by = (select abandoned_by from run where id = c.parent_id)
      where c.id = any(${children}) returning c.id, c.abandoned_by
    )
    insert into mail (run_id, message)
    select id, ${CANCEL_MAIL} from marked where abandoned_by is not null;
  end if;`;
