import type { Effect, FailureKind } from '@/lib/core/failure';
import type { RunFilter } from '@/lib/core/run-filter';
import type { RunStatus } from '@/lib/core/status';
import type { WaitKind } from '@/lib/core/waits';
import type { Sql } from '@/lib/db/database';
import { WAITS_OF_LIVE_RUN } from '@/lib/features/runs';
import { searchSlices } from '../search/search-slices';
import { runFilterSql, withoutWaits } from './filter';
import { tallySql } from './tally';

interface Dimensions {
  workflow: string;
  version: number;
  status: RunStatus;
  kind: FailureKind | null;
  effect: Effect | null;
  destination: string | null;
  incident: string | null;
}

export type Counted<Column extends keyof Dimensions> = Pick<Dimensions, Column> & { runs: number };

/** Runs `query`, which groups a tally and selects `runs` last. A search may come in slices, whose sums are added up. */
async function sumTally<Row extends { runs: number }>(
  sql: Sql,
  filter: RunFilter,
  bucketSeconds: number,
  query: (tally: string) => string,
): Promise<Row[]> {
  const sums = new Map<string, Row>();
  for await (const slice of searchSlices(sql, filter)) {
    const values: unknown[] = [];
    const tally = tallySql(slice.filter, values, bucketSeconds, slice.runs);
    for (const row of await sql.query<Row>(query(tally), values)) {
      const group = JSON.stringify(Object.values(row).slice(0, -1));
      sums.set(group, { ...row, runs: row.runs + (sums.get(group)?.runs ?? 0) });
    }
  }
  return [...sums.values()];
}

export function countRunsBy<Column extends keyof Dimensions>(
  sql: Sql,
  filter: RunFilter,
  columns: readonly Column[],
): Promise<Counted<Column>[]> {
  const query = (tally: string) =>
    `select ${columns.join()}, sum(runs) as runs from ${tally} tally group by ${columns.join()} having sum(runs) > 0`;
  return sumTally(sql, filter, 0, query);
}

export function countRunsOverTime(
  sql: Sql,
  filter: RunFilter,
  bucketSeconds: number,
): Promise<(Counted<'status'> & { bucket: Date })[]> {
  const query = (tally: string) =>
    `select date_bin('${bucketSeconds} seconds', at, 'epoch') as bucket, status, sum(runs) as runs
     from ${tally} tally group by 1, 2`;
  return sumTally(sql, filter, bucketSeconds, query);
}

/** The start times of the oldest and the newest stored run. */
export async function readStartTimes(sql: Sql): Promise<{ oldest: Date | null; newest: Date | null }> {
  const [row] = await sql.query<{ oldest: Date | null; newest: Date | null }>(
    `select (select created_at from run order by id limit 1) as oldest,
            (select created_at from run order by id desc limit 1) as newest`,
  );
  return row!;
}

/** Counts the waiting runs twice over: by the `kind` of wait, and by the `name` of the signal or destination. */
export function countWaits(sql: Sql, filter: RunFilter) {
  const values: unknown[] = [];
  return sql.query<{ kind: WaitKind | null; name: string | null; runs: number }>(
    `select w.kind, w.name, count(distinct l.run_id) as runs
     from live_run l left join run r on r.id = l.run_id,
       jsonb_to_recordset(${WAITS_OF_LIVE_RUN}) as w(kind text, name text)
     where ${runFilterSql(withoutWaits(filter), values)}
     group by grouping sets (w.kind, w.name)`,
    values,
  );
}
