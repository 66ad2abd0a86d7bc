import type { Firing, FiringResult } from '@/lib/core/triggers/firing';
import type { Sql } from '@/lib/db/database';

export interface ScheduleKey {
  workflow: string;
  name: string;
}

interface LiveVersion {
  workflow: string;
  version: number;
}

export interface StoredSchedule extends ScheduleKey {
  timing: string;
  paused: boolean;
  nextAt: Date | null;
  lastAt: Date | null;
  lastResult: FiringResult | null;
  lastError: string | null;
  lastRunId: string | null;
}

const COLUMNS = `s.workflow, s.name, s.timing, s.paused, s.next_at as "nextAt", s.last_at as "lastAt",
  s.last_result as "lastResult", s.last_error as "lastError", s.last_run_id as "lastRunId"`;

/** It then counts from when it is next made from a version, and a firing that was claimed is dropped. */
const FORGET_TIMING = `timing = '', last_result = nullif(last_result, 'starting')`;

export function listSchedules(sql: Sql, workflow: string): Promise<StoredSchedule[]> {
  return sql.query(`select ${COLUMNS} from schedule s where s.workflow = $1`, [workflow]);
}

/** Workflows whose live version is not the one that their schedules were made from. */
export function listOutdated(sql: Sql, workflow?: string): Promise<(LiveVersion & { now: Date })[]> {
  return sql.query(
    `select w.name as workflow, w.live_version as version, now()
     from workflow w left join schedule_source o on o.workflow = w.name
     where o.version is distinct from w.live_version and ($1::text is null or w.name = $1)`,
    [workflow ?? null],
  );
}

/**
 * One statement, which does nothing if another worker got there first or the version is no longer live. A paused
 * schedule that the version lacks is kept, so that a rollback finds it paused.
 */
export async function replaceSchedulesIfOutdated(
  sql: Sql,
  { workflow, version }: LiveVersion,
  schedules: Pick<StoredSchedule, 'name' | 'timing' | 'nextAt'>[],
): Promise<void> {
  await sql.query(
    `with source as (
       insert into schedule_source as o select name, live_version from workflow where name = $1 and live_version = $2
       on conflict (workflow) do update set version = excluded.version where o.version <> excluded.version
       returning workflow
     ), removed as (
       delete from schedule where workflow in (select workflow from source) and name <> all($3::text[]) and not paused
     ), dormant as (
       update schedule set ${FORGET_TIMING}
       where workflow in (select workflow from source) and name <> all($3::text[]) and paused
     )
     insert into schedule as s (workflow, name, timing, next_at)
     select workflow, n.* from source, unnest($3::text[], $4::text[], $5::timestamptz[]) n
     on conflict (workflow, name) do update set timing = excluded.timing, next_at = excluded.next_at
     where s.timing <> excluded.timing`,
    [
      workflow,
      version,
      schedules.map(({ name }) => name),
      schedules.map(({ timing }) => timing),
      schedules.map(({ nextAt }) => nextAt),
    ],
  );
}

/** Undefined if the live version lacks the schedule. Otherwise, whether this changed it. */
export async function setSchedulePaused(
  sql: Sql,
  { workflow, name }: ScheduleKey,
  paused: boolean,
  nextAt: Date | null,
): Promise<boolean | undefined> {
  const isLive = `workflow = $1 and name = $2 and timing <> ''`;
  const [row] = await sql.query<{ changed: boolean }>(
    `with changed as (update schedule set paused = $3, next_at = $4 where ${isLive} and paused <> $3 returning name)
     select exists (select from changed) as changed from schedule where ${isLive}`,
    [workflow, name, paused, nextAt],
  );
  return row?.changed;
}

export type DueSchedule = StoredSchedule & LiveVersion & { now: Date; previousIsRunning: boolean };

/** Those that are due, and those whose firing was claimed and not finished. The database's clock decides. */
export function listDue(sql: Sql, now?: Date): Promise<DueSchedule[]> {
  return sql.query(
    `select ${COLUMNS}, o.version, clock.now, exists (
       with recursive line as (
         select status, superseded_by from run where id = s.last_run_id
         union all select r.status, r.superseded_by from line join run r on r.id = line.superseded_by
       ) select from line where status = 'RUNNING'
     ) as "previousIsRunning"
     from (select coalesce($1::timestamptz, now()) as now) clock, schedule s
     join schedule_source o using (workflow) join workflow w on w.name = o.workflow and w.live_version = o.version
     where s.last_result = 'starting' or (s.next_at <= clock.now and not s.paused)`,
    [now ?? null],
  );
}

/** Of all workers that saw it due, one gets true. */
export async function claimFiring(
  sql: Sql,
  due: DueSchedule,
  { at, result, nextAt }: Firing,
): Promise<boolean> {
  const claimed = await sql.query(
    `update schedule set last_at = $5, last_result = $6, next_at = $7, last_error = null
     where workflow = $1 and name = $2 and timing = $3 and next_at = $4 and not paused returning name`,
    [due.workflow, due.name, due.timing, due.nextAt, at, result, nextAt],
  );
  return claimed.length > 0;
}

export async function finishFiringIfStarting(
  sql: Sql,
  { workflow, name }: ScheduleKey,
  at: Date,
  { runId, error }: { runId?: string; error?: string },
): Promise<boolean> {
  const finished = await sql.query(
    `update schedule set last_result = $4, last_run_id = coalesce($5, last_run_id), last_error = $6
     where workflow = $1 and name = $2 and last_at = $3 and last_result = 'starting' returning name`,
    [workflow, name, at, runId ? 'started' : 'refused', runId ?? null, error ?? null],
  );
  return finished.length > 0;
}

/** After a restore: firings since the backup may have run already, so every schedule counts from now again. */
export async function forgetMissedFirings(sql: Sql): Promise<void> {
  await sql.query(
    `with outdated as (delete from schedule_source)
     update schedule set ${FORGET_TIMING}`,
  );
}
