import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { MIB } from '@/lib/core/limits';
import { type ItemState, rulesOf, type SkipReason } from '@/lib/core/recovery';
import { bind } from '@/lib/db/bind';
import type { Sql } from '@/lib/db/database';
import { NO_JIT } from '@/lib/db/plans';
import { ORIGIN_COLUMNS, type RunOrigin } from '@/lib/engine/claims/load-runs';
import { HAS_CHILDREN } from '@/lib/engine/tree/lock';
import { treeIsBeingMarked } from '@/lib/engine/tree/unmarked';
import { passesLoopSql } from '../tree/descendants';
import { broughtSkipReasonSql, skipReasonSql } from './skip-rules';

/**
 * The recovery's runs that can have their turn. `fullLoops` is an array of the parents under which its runs already
 * wait for a slot. More would only wait there too, where a pause cannot call them back.
 */
export const queuedItemsSql = (recoveryId: string, fullLoops: string) => `
  select run_id as id from recovery_item i where recovery_id = ${recoveryId} and state = 'queued'
    and (${fullLoops} = '{}' or ((select parent_id from run where id = i.run_id) = any(${fullLoops})) is not true)
  order by run_id`;

export async function readQueuedIds(sql: Sql, job: { id: string; fullLoops: string[] }, limit: number) {
  const rows = await sql.query<{ id: string }>(`${queuedItemsSql('$1', '$2::uuid[]')} limit $3`, [
    job.id,
    [...new Set(job.fullLoops)],
    limit,
  ]);
  return rows.map(({ id }) => id);
}

/** The first of them, as many as fit comfortably in memory. */
export function readOldRuns(sql: Sql, ids: string[]): Promise<RunOrigin[]> {
  return sql.query(
    `select ${ORIGIN_COLUMNS}
     from (select *, sum(octet_length(input)) over (order by id) as bytes from run where id = any($1::uuid[])) r
     where bytes <= ${16 * MIB}`,
    [ids],
  );
}

export interface JudgedRun {
  id: string;
  depth: number;
  skipReason: SkipReason | null;
  failedVertex: string | null;
  /** It has children that the action abandons, and this recovery has yet to do so. */
  leadsTree: boolean;
}

/**
 * Locks the runs and asks the guard again. One that an engine is just writing, or whose tree is being marked, is left
 * for a later turn.
 */
export async function lockAndJudge(sql: Sql, recoveryId: string, request: RecoveryRequest, ids: string[]) {
  await sql.query(NO_JIT);
  const values: unknown[] = [];
  const { abandons, brings } = rulesOf(request);
  // A run that has brought its descendants along passed the guard then, and has not changed since.
  const reason = `case ${brings === 'all' ? `when i.brought then ${broughtSkipReasonSql(request, values)}` : ''}
    when i.acted_at is null then ${skipReasonSql(request, values)} end`;
  const hasChildren = {
    none: () => 'false',
    loop: () => passesLoopSql(bind(values, request.vertex ?? null)),
    all: () => HAS_CHILDREN,
  };
  return sql.query<JudgedRun>(
    `select i.run_id as id, coalesce(r.depth, 0) as depth, r.failed_vertex as "failedVertex",
       r.has_children and not i.brought and i.acted_at is null as "leadsTree",
       case when r.id is null or r.generation <> i.generation then 'already_handled'
       else r.skip_reason end as "skipReason"
     from unnest(${bind(values, ids)}::uuid[]) as wanted(id),
       lateral (select * from recovery_item where run_id = wanted.id and recovery_id = ${bind(values, recoveryId)}
         offset 0) i
       left join lateral (
         select r.id, r.depth, r.generation, r.failed_vertices[1] as failed_vertex, ${reason} as skip_reason,
           ${hasChildren[abandons]()} as has_children
         from run r where r.id = i.run_id ${request.action === 'cancel' ? '' : `and not ${treeIsBeingMarked('r')}`}
         for update skip locked) r on true
     where i.state = 'queued' and (r.id is not null or not exists (select from run where id = i.run_id offset 0))`,
    values,
  );
}

export async function setItemState(
  sql: Sql,
  recoveryId: string,
  ids: string[],
  state: ItemState,
  why?: SkipReason,
) {
  await sql.query(
    `update recovery_item set state = $3, skip_reason = $4, acted_at = clock_timestamp()
     where run_id = any($2::uuid[]) and recovery_id::text = $1`,
    [recoveryId, ids, state, why ?? null],
  );
}

/** Ties the new runs of a Start over to its items, and to the keys by which people know the old runs. */
export async function linkSuccessors(sql: Sql, recoveryId: string, oldIds: string[]): Promise<void> {
  await sql.query(
    `with old as (
       select id, superseded_by, coalesce(key, original_key) as key from run where id = any($2::uuid[])
     ), items as (
       update recovery_item i set successor_id = old.superseded_by from old
       where i.run_id = any($2) and i.run_id = old.id and i.recovery_id::text = $1
     )
     update run r set original_key = old.key from old
     where r.id = any(array(select superseded_by from old where key is not null)) and r.id = old.superseded_by`,
    [recoveryId, oldIds],
  );
}

/** The runs wait for their descendants, which `bringRuns` is going to add to the recovery. */
export async function awaitDescendants(sql: Sql, recoveryId: string, ids: string[]): Promise<void> {
  await sql.query(
    `update recovery_item i set state = 'after_children', acted_at = clock_timestamp(),
       generation = (select generation from run where id = i.run_id)
     where run_id = any($2::uuid[]) and recovery_id::text = $1`,
    [recoveryId, ids],
  );
}

/** Adds descendants of its runs to the recovery. The caller has marked them, and holds the lock of their trees. */
export async function bringRuns(sql: Sql, recoveryId: string, request: RecoveryRequest, ids: string[]) {
  await sql.query(NO_JIT);
  const values: unknown[] = [recoveryId, ids];
  // A run with children waits even if it will be skipped, so that its parent waits for the runs below it. Judging
  // such a run can walk all of those, so that is left for its turn.
  await sql.query(
    `with judged as (
       select r.id, r.generation, w.waits,
         case when not w.waits or r.phase = 'undo' then ${broughtSkipReasonSql(request, values)} end as reason
       from run r, lateral (select r.status = 'RUNNING' or ${HAS_CHILDREN} as waits offset 0) w
       where r.id = any($2::uuid[]) offset 0
     )
     insert into recovery_item as i (recovery_id, run_id, generation, brought, state, skip_reason)
     select $1, id, generation, true, s.state, case when s.state = 'skipped' then reason end
     from judged, lateral (select case when reason = 'already_handled' then 'skipped' when waits then 'after_children'
       when reason is null then 'queued' else 'skipped' end as state) s
     on conflict (run_id, recovery_id) do update set generation = excluded.generation, brought = true,
       state = excluded.state, skip_reason = excluded.skip_reason, acted_at = null
     where i.state in ('queued', 'skipped')`,
    values,
  );
}
