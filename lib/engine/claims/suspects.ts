import type { Sql } from '@/lib/db/database';

// Finds the run that keeps crashing workers. `live_run.crashes` counts the workers in a row that were lost with the run
// in memory. One loss says nothing about a run. From the second on it is a suspect, which ordinary claims skip.

export const SUSPECT_AT = 2;
/** Suspects are first tried in groups of this size, and from their next crash on alone. */
const GROUP_SIZE = 32;
/** By now the run has been tried alone by two workers, and both died. It is quarantined. */
export const QUARANTINE_AT = SUSPECT_AT + 3;

export const WAITING_SUSPECTS = `live_run where crashes > ${SUSPECT_AT - 1} and owner is null`;

/** The assignments that free a run whose worker is lost. */
export const FREE_AFTER_CRASH = `owner = null, crashes = crashes + 1,
  wake_at = case when crashes + 1 < ${SUSPECT_AT} then 'epoch'::timestamptz end`;

/** Runs with the fewest crashes go first, so that innocent runs do not wait behind further crashes. */
export async function claimSuspects(sql: Sql, workerId: number): Promise<string[]> {
  const rows = await sql.query<{ id: string }>(
    `with waiting as (
       select run_id, crashes from ${WAITING_SUSPECTS} and exists (select from worker where id = $1 for key share)
       order by crashes limit ${GROUP_SIZE} for update skip locked
     )
     update live_run set owner = $1, wake_at = null, lane = null where run_id = any(array(
       select run_id from (select *, row_number() over (order by crashes) as place from waiting) w
       where crashes = ${SUSPECT_AT} or place = 1))
     returning run_id as id`,
    [workerId],
  );
  return rows.map(({ id }) => id);
}

export async function forgetCrashes(sql: Sql, workerId: number, ids: string[]): Promise<void> {
  await sql.query(
    `update live_run set crashes = 0 where run_id = any(array(
       select run_id from live_run where run_id = any($2::uuid[]) and owner = $1 for update skip locked))`,
    [workerId, ids],
  );
}
