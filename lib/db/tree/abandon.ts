import type { ActionRules } from '@/lib/core/run/actions';
import type { Mail } from '@/lib/core/run/events';
import type { Sql } from '../database';
import { postCancels } from '../engine/mail';
import { descendantsSql } from './descendants';
import { retireRuns } from './retire';

/** The run that an action is applied to. */
export interface Top {
  id: string;
  /** Only this loop's children are abandoned. */
  loop?: string;
  /** The run that starts it over. */
  successor?: string;
}

/** Over `run r`. Closing a run that waits for its turn in an Undo would lose its refund. */
const AWAITS_UNDO = `exists (select from recovery_item i
  where i.run_id = r.id and i.state in ('queued', 'after_children')
    and (select action from recovery where id = i.recovery_id) = 'undo' offset 0)`;

/**
 * Marks every descendant of `tops` as no longer wanted, cancels those that are running and, if the action says so,
 * retires the red ones, whose ids it answers with. The caller holds the lock of their trees.
 */
export async function abandonDescendants(
  sql: Sql,
  tops: Top[],
  { retiresRedAs }: Pick<ActionRules, 'retiresRedAs'>,
  at: number,
): Promise<string[]> {
  const open = await sql.query<{ id: string; topId: string; isRunning: boolean }>(
    `with recursive ${descendantsSql('select * from unnest($1::uuid[], $2::text[])')}, marked as (
       update run r set abandoned_by = b.top_id from below b
       where r.id = b.id and r.id = any(array(select id from below)) returning r.id, r.status, r.phase, b.top_id
     )
     select id, top_id as "topId", status = 'RUNNING' as "isRunning" from marked r
     where phase = 'forward' and (status = 'RUNNING' or (status = 'FAILED' and not ${AWAITS_UNDO}))`,
    [tops.map(({ id }) => id), tops.map(({ loop }) => loop ?? null)],
  );
  const running = open.filter(({ isRunning }) => isRunning).map(({ id }) => id);
  await postCancels(sql, running, { type: 'cancel', at } satisfies Mail);
  if (!retiresRedAs) return [];
  const successors = new Map(tops.map(({ id, successor }) => [id, successor]));
  const red = open.filter(({ isRunning }) => !isRunning);
  await retireRuns(
    sql,
    red.map(({ id, topId }) => ({ id, successor: successors.get(topId) })),
    retiresRedAs,
  );
  return red.map(({ id }) => id);
}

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
    select id, format('{"type":"cancel","at":%s}', floor(extract(epoch from now()) * 1000))
    from marked where abandoned_by is not null;
  end if;`;
