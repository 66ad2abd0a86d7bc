import { COUNTED_SPANS } from '@/lib/core/time-spans';
import type { Database } from '@/lib/db/database';
import { DIMENSION_COLUMNS } from './filter';

const BATCH = 5000;

// Adds a batch of changes to the rollup of each span, and deletes the rollups that come to 0.
// Deleting by row address (`ctid`) keeps the planner from scanning all of run_count for a few rows.
const FOLD = `
  with taken as (
    delete from run_count_change
    where id = any(array(select id from run_count_change order by id limit ${BATCH}))
    returning *
  ), by_second as (
    select at, ${DIMENSION_COLUMNS}, sum(runs) as runs from taken group by at, ${DIMENSION_COLUMNS}
  ), sums as (
    select seconds, date_bin(make_interval(secs => seconds), at, 'epoch') as at,
      run_cell(${DIMENSION_COLUMNS}) as cell, ${DIMENSION_COLUMNS}, sum(runs) as runs
    from by_second, unnest($1::int[]) seconds
    group by 1, 2, ${DIMENSION_COLUMNS} having sum(runs) <> 0
  ), found as (
    select sums.*, (
      select ctid from run_count c
      where (c.seconds, c.at, c.cell) = (sums.seconds, sums.at, sums.cell) and c.runs = -sums.runs
    ) as emptied
    from sums
  ), removed as (
    delete from run_count where ctid = any(array(select emptied from found where emptied is not null))
  ), added as (
    insert into run_count (seconds, at, cell, ${DIMENSION_COLUMNS}, runs)
    select seconds, at, cell, ${DIMENSION_COLUMNS}, runs from found where emptied is null
    on conflict (seconds, at, cell) do update set runs = run_count.runs + excluded.runs
  )
  select count(*) as taken from taken`;

/** Moves one batch of changes into the rollup, leaving every sum as it was. Says whether more may be waiting. */
export async function foldRunCounts(db: Database): Promise<boolean> {
  if ((await db.query('select from run_count_change limit 1')).length === 0) return false;
  return db.transaction(async (sql) => {
    const [lock] = await sql.query<{ isTaken: boolean }>(
      `select pg_try_advisory_xact_lock(hashtextextended('run_count', 0)) as "isTaken"`,
    );
    if (!lock?.isTaken) return false;
    const [result] = await sql.query<{ taken: number }>(FOLD, [COUNTED_SPANS]);
    return result?.taken === BATCH;
  });
}
