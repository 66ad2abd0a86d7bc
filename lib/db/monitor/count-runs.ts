import type { Effect, FailureKind } from '@/lib/core/failure';
import type { RunFilter } from '@/lib/core/run-filter';
import type { RunStatus } from '@/lib/core/run/status';
import type { Sql } from '../database';
import { searchedRunsSql } from '../search/searched-runs';
import { tallySql } from './tally';

interface Cell {
  workflow: string;
  version: number;
  status: RunStatus;
  kind: FailureKind | null;
  effect: Effect | null;
  destination: string | null;
  incident: string | null;
}

export type Counted<Column extends keyof Cell> = Pick<Cell, Column> & { runs: number };

export async function countRunsBy<Column extends keyof Cell>(
  sql: Sql,
  filter: RunFilter,
  columns: readonly Column[],
): Promise<Counted<Column>[]> {
  const values: unknown[] = [];
  const tally = tallySql(filter, values, 0, await searchedRunsSql(sql, filter));
  return sql.query(
    `select ${columns.join()}, sum(runs) as runs from ${tally} tally
     group by ${columns.join()} having sum(runs) > 0`,
    values,
  );
}

export async function countRunsOverTime(
  sql: Sql,
  filter: RunFilter,
  bucketSeconds: number,
): Promise<(Counted<'status'> & { bucket: Date })[]> {
  const values: unknown[] = [`${bucketSeconds} seconds`];
  const tally = tallySql(filter, values, bucketSeconds, await searchedRunsSql(sql, filter));
  return sql.query(
    `select date_bin($1, at, 'epoch') as bucket, status, sum(runs) as runs
     from ${tally} tally group by 1, 2`,
    values,
  );
}

/** The start times of the oldest and the newest stored run. */
export async function readStartTimes(sql: Sql): Promise<{ oldest: Date | null; newest: Date | null }> {
  const [row] = await sql.query<{ oldest: Date | null; newest: Date | null }>(
    `select (select created_at from run order by id limit 1) as oldest,
            (select created_at from run order by id desc limit 1) as newest`,
  );
  return row!;
}
