import type { ActionRules } from '@/lib/core/run-actions';
import type { Sql } from '@/lib/db/database';
import { postCancels } from '@/lib/engine/mail/mail';
import { HAS_CHILDREN, lockTrees } from '@/lib/engine/tree/lock';
import { skipOvertakenItems } from '../queries/overtaken';
import { retireRuns } from './retire';

// A tree can hold millions of runs, so an action does not mark its run's descendants itself. It leaves a row in
// `pending_abandonment`, and later transactions move that row down the tree, marking a slice of runs each. Until then
// unmarked.ts finds the runs that are abandoned though they bear no mark.

/** The run that an action is applied to. */
export interface Top {
  id: string;
  /** Only this loop's children are abandoned. */
  loop?: string;
  /** The run that starts it over. */
  successor?: string;
}

/** Marking this many holds the tree's lock, and the embedded database, for some tens of milliseconds. */
export const MOST_MARKED_AT_ONCE = 500;

/** Over `run r`. Closing a run that waits for its turn in an Undo would lose its refund. */
const AWAITS_UNDO = `exists (select from recovery_item i
  where i.run_id = r.id and i.state in ('queued', 'after_children')
    and (select action from recovery where id = i.recovery_id) = 'undo' offset 0)`;

/** From now on no run below `tops` is wanted. The caller holds the lock of their trees. */
export async function abandonDescendants(sql: Sql, recoveryId: string, tops: Top[]): Promise<void> {
  await sql.query(
    `insert into pending_abandonment (recovery_id, root_id, top_id, successor, parent_id, loop)
     select $1, r.root_id, t.id, t.successor, t.id, t.loop
     from unnest($2::uuid[], $3::uuid[], $4::text[]) as t(id, successor, loop),
       lateral (select coalesce(root_id, id) as root_id from run r where id = t.id and ${HAS_CHILDREN} offset 0) r`,
    [
      recoveryId,
      tops.map(({ id }) => id),
      tops.map(({ successor }) => successor ?? null),
      tops.map(({ loop }) => loop ?? null),
    ],
  );
}

interface Child {
  id: string;
  abandonmentId: number;
}

const idsOf = (runs: { id: string }[]) => runs.map(({ id }) => id);

/** Newest first, which goes down before it goes across, and so keeps the table small. */
const NEXT_ABANDONMENTS = `select * from pending_abandonment where recovery_id = $1 order by id desc limit ${MOST_MARKED_AT_ONCE}`;

/** Locks the trees of the next slice and gives its runs. Undefined if the recovery has no abandonment left. */
async function readSlice(sql: Sql, recoveryId: string): Promise<Child[] | undefined> {
  const roots = await sql.query<{ id: string }>(
    `select distinct root_id as id from (${NEXT_ABANDONMENTS}) a`,
    [recoveryId],
  );
  if (roots.length === 0) return undefined;
  // A tree grows faster than statistics follow, so the planner may think that scanning `run` is cheap.
  await sql.query('set local enable_seqscan = off; set local jit = off');
  await lockTrees(sql, idsOf(roots));
  // A lateral join keeps the order of both sides, and stops at the limit. A sort would first read every parent's children.
  return sql.query(
    `select c.id, a.id as "abandonmentId" from (${NEXT_ABANDONMENTS}) a, lateral (
       select id from (
         select id from run where parent_id = a.parent_id and parent_vertex = coalesce(a.loop, parent_vertex)
           and (id <= a.last_child_id) is not true offset 0) unmarked
       order by id limit ${MOST_MARKED_AT_ONCE}) c
     limit ${MOST_MARKED_AT_ONCE}`,
    [recoveryId],
  );
}

/** Removes the abandonments that the slice has finished, and adds one for each of its runs that has children. */
async function movePast(sql: Sql, recoveryId: string, slice: Child[]): Promise<void> {
  const cutAt = slice.length === MOST_MARKED_AT_ONCE ? slice.at(-1) : undefined;
  await sql.query(
    `with finished as (
       delete from pending_abandonment where recovery_id = $1
         and id = any(array(select id from (${NEXT_ABANDONMENTS}) a where id > coalesce($4::bigint, 0)))
     ), cut as (
       update pending_abandonment set last_child_id = $5 where recovery_id = $1 and id = $4
     )
     insert into pending_abandonment (recovery_id, root_id, top_id, successor, parent_id)
     select $1, a.root_id, a.top_id, a.successor, r.id from unnest($2::uuid[], $3::bigint[]) as r(id, abandonment_id),
       lateral (select * from pending_abandonment where recovery_id = $1 and id = r.abandonment_id offset 0) a
     where ${HAS_CHILDREN}`,
    [recoveryId, ...columnsOf(slice), cutAt?.abandonmentId ?? null, cutAt?.id ?? null],
  );
}

const columnsOf = (slice: Child[]) => [idsOf(slice), slice.map(({ abandonmentId }) => abandonmentId)];

/**
 * Marks the next of the runs that a recovery has abandoned, cancels those that are running and, if its action says
 * so, retires the red ones. Gives the marked runs, or undefined once all are marked. The caller holds no tree's
 * lock, and is the only one to work on this recovery.
 */
export async function markNextDescendants(
  sql: Sql,
  recoveryId: string,
  { retiresRedAs }: Pick<ActionRules, 'retiresRedAs'>,
  at: number,
): Promise<string[] | undefined> {
  const slice = await readSlice(sql, recoveryId);
  if (!slice) return undefined;
  const open = await sql.query<{ id: string; successor?: string; isRunning: boolean }>(
    `with marked as (
       update run r set abandoned_by = a.top_id from unnest($2::uuid[], $3::bigint[]) as c(id, abandonment_id),
         lateral (select * from pending_abandonment where recovery_id = $1 and id = c.abandonment_id offset 0) a
       where r.id = c.id and r.id = any($2) returning r.id, r.status, r.phase, a.successor
     )
     select id, successor, status = 'RUNNING' as "isRunning" from marked r
     where phase = 'forward' and (status = 'RUNNING' or (status = 'FAILED' and not ${AWAITS_UNDO}))`,
    [recoveryId, ...columnsOf(slice)],
  );
  await movePast(sql, recoveryId, slice);
  const running = idsOf(open.filter(({ isRunning }) => isRunning));
  await postCancels(sql, running, { type: 'cancel', at });
  const red = open.filter(({ isRunning }) => !isRunning);
  if (retiresRedAs) {
    await retireRuns(sql, red, retiresRedAs);
    await skipOvertakenItems(sql, idsOf(red), recoveryId);
  }
  return idsOf(slice);
}
