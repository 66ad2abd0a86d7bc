import type { Firing } from '@/lib/core/triggers/firing';
import type { Sql } from '@/lib/db/database';
import type { Row } from '@/lib/db/prisma';

export type ScheduleKey = Pick<Row<'schedule'>, 'workflow' | 'name'>;

interface LiveVersion {
  workflow: string;
  version: number;
}

/** Makes the next sync treat a schedule as new, so that it counts from then. A claimed firing is dropped. */
const FORGET_TIMING = `timing = '', last_result = nullif(last_result, 'starting')`;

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
  schedules: Pick<Row<'schedule'>, 'name' | 'timing' | 'nextAt'>[],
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

export type DueSchedule = Omit<Row<'schedule'>, 'lastError' | 'lastRunId'> &
  LiveVersion & { now: Date; previousIsRunning: boolean };

/** The schedules that are due, and those whose firing was claimed and not finished. The database's clock decides. */
export function listDue(sql: Sql, now?: Date): Promise<DueSchedule[]> {
  return sql.query(
    `select s.workflow, s.name, s.timing, s.paused, s.next_at as "nextAt", s.last_at as "lastAt",
       s.last_result as "lastResult", o.version, clock.now, exists (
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

/** When several workers saw the schedule due, only one gets true. */
export async function claimFiring(
  sql: Sql,
  due: DueSchedule,
  { at, result, nextAt }: Firing,
): Promise<boolean> {
  const { workflow, name, timing } = due;
  const { count } = await sql.prisma.schedule.updateMany({
    where: { workflow, name, timing, nextAt: due.nextAt, paused: false },
    data: { lastAt: at, lastResult: result, nextAt, lastError: null },
  });
  return count > 0;
}

/** After a restore: firings since the backup may have run already, so every schedule counts from now again. */
export async function forgetMissedFirings(sql: Sql): Promise<void> {
  await sql.query(
    `with outdated as (delete from schedule_source)
     update schedule set ${FORGET_TIMING}`,
  );
}
