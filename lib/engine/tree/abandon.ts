import type { Sql } from '@/lib/db/database';
import { CANCEL_MAIL } from './unmarked';

/** The runs' own work is no longer wanted, though they have yet to end or to begin their undo. */
export async function abandonRuns(sql: Sql, ids: string[]): Promise<void> {
  await sql.query(
    `update run set generation = generation + 1, abandoned_by = coalesce(abandoned_by, id)
     where id = any($1::uuid[])`,
    [ids],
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
