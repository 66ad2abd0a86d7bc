import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { clock } from '@/lib/core/clock';
import { stringifyJson } from '@/lib/core/json';
import { MIB } from '@/lib/core/limits';
import { ACTION_STATUSES, ITEM_STATES, type ItemState, type SkipReason } from '@/lib/core/recovery';
import type { Mail } from '@/lib/core/run/events';
import type { Sql } from '../database';
import type { RunOrigin } from '../engine/load-runs';
import { bind } from '../bind';
import { isUndoing, NO_JIT, skipReasonSql, undoUnderWay } from './selection';

export async function readQueuedIds(sql: Sql, recoveryId: string, limit: number): Promise<string[]> {
  const rows = await sql.query<{ id: string }>(
    `select run_id as id from recovery_item where recovery_id = $1 and state = 'queued' order by run_id limit $2`,
    [recoveryId, limit],
  );
  return rows.map(({ id }) => id);
}

/** The first of them, as many as fit comfortably in memory. */
export function readOldRuns(sql: Sql, ids: string[]): Promise<RunOrigin[]> {
  return sql.query(
    `select id, workflow, version, key, input, item, parent_id as "parentId", parent_vertex as "parentVertex",
       item_index as "itemIndex", depth, trace_id as "traceId"
     from (select *, sum(octet_length(input)) over (order by id) as bytes from run where id = any($1::uuid[])) r
     where bytes <= ${16 * MIB}`,
    [ids],
  );
}

/** Locks the runs and asks the guard again. One that an engine is just writing is left for the next turn. */
export async function lockAndJudge(sql: Sql, recoveryId: string, request: RecoveryRequest, ids: string[]) {
  await sql.query(NO_JIT);
  const values: unknown[] = [];
  return sql.query<{ id: string; depth: number; skipReason: SkipReason | null }>(
    `select i.run_id as id, coalesce(r.depth, 0) as depth,
       case when r.id is null or r.generation <> i.generation then 'already_handled'
       else r.skip_reason end as "skipReason"
     from unnest(${bind(values, ids)}::uuid[]) as wanted(id),
       lateral (select * from recovery_item where run_id = wanted.id and recovery_id = ${bind(values, recoveryId)}
         offset 0) i
       left join lateral (select r.id, r.depth, r.generation, ${skipReasonSql(request, values)} as skip_reason
         from run r where r.id = i.run_id for update skip locked) r on true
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

export async function postCancels(sql: Sql, ids: string[], mail: Mail): Promise<void> {
  await sql.query(
    `with acted as (update run set generation = generation + 1 where id = any($1::uuid[]) returning id)
     insert into mail (run_id, message) select id, $2 from acted`,
    [ids, stringifyJson(mail)],
  );
}

/**
 * The failed and running children of the step that a `continue` goes past, but for those that the recovery
 * resolves itself and those whose undo is queued, under way or red.
 */
export function readPassedChildren(sql: Sql, recoveryId: string, ids: string[], vertex: string | undefined) {
  return sql.query<{ id: string; parentId: string }>(
    `select c.id, p.id as "parentId" from run p, lateral (select id, status, failed_vertices from run
       where parent_id = p.id and status in ('FAILED', 'RUNNING')
         and parent_vertex = coalesce($3, p.failed_vertices[1]) offset 0) c
     where p.id = any($2::uuid[]) and not (${undoUnderWay('c')}) and (${isUndoing('c')}) is not true
       and not exists (select from recovery_item u where u.run_id = c.id and u.state = any($4)
         and (u.recovery_id = $1 or (select action from recovery where id = u.recovery_id) = 'undo') offset 0)`,
    [recoveryId, ids, vertex ?? null, ITEM_STATES.pending],
  );
}

/**
 * Ends runs for good, with their children, which would repeat work that the operator has settled. Those that still
 * run are cancelled. `successors` are the runs that start them over.
 */
export async function retireRuns(sql: Sql, ids: string[], successors?: string[]): Promise<void> {
  const retired = await sql.query<{ id: string }>(
    `with recursive family(id, successor) as (
       select * from unnest($1::uuid[], $2::uuid[])
       union all
       select c.id, f.successor from family f,
         lateral (select id from run where parent_id = f.id and (status = any($4) or status = 'RUNNING') offset 0) c
     ), retired as (
       update run r set status = $3, generation = generation + 1, ended_at = now(), incident = null,
         superseded_by = f.successor
       from family f where r.id = f.id and r.id = any(array(select id from family)) and r.status = any($4)
       returning r.id, r.parent_id, r.parent_vertex, r.item_index
     ), told as (
       insert into mail (run_id, message)
       select parent_id, json_build_object('type', 'child', 'at', floor(extract(epoch from now()) * 1000),
         'step', parent_vertex, 'index', item_index, 'status', 'RESOLVED', 'output', null, 'wrote', true)::text
       from retired where $2::uuid[] is null and parent_id is not null and parent_id not in (select id from family)
     )
     select id from retired`,
    [
      ids,
      successors ?? null,
      successors ? 'SUPERSEDED' : 'RESOLVED',
      ACTION_STATUSES[successors ? 'start_over' : 'resolve'],
    ],
  );
  // A statement of its own, to see a child that was retried while the first waited for it.
  await sql.query(
    `insert into mail (run_id, message) select c.id, $2 from unnest($1::uuid[]) as p(id),
       lateral (select id from run where parent_id = p.id and status = 'RUNNING' offset 0) c
     union all select id, $2 from run where id = any($3::uuid[]) and status = 'RUNNING'`,
    [retired.map(({ id }) => id), stringifyJson({ type: 'cancel', at: clock.now() } satisfies Mail), ids],
  );
}
