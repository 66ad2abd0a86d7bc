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

/** Groups a tally by `columns`, and by `bucketSeconds` unless that is 0. The sums of a search's slices are added up. */
async function sumTally<Row extends { runs: number }>(
  sql: Sql,
  filter: RunFilter,
  columns: readonly string[],
  bucketSeconds: number,
): Promise<Row[]> {
  const bucket = bucketSeconds ? [`date_bin('${bucketSeconds} seconds', at, 'epoch') as bucket`] : [];
  const groups = [...columns, ...bucket];
  const sums = new Map<string, Row>();
  for await (const slice of searchSlices(sql, filter)) {
    const values: unknown[] = [];
    const query = `
      select ${groups.join()}, sum(runs) as runs from ${tallySql(slice.filter, values, bucketSeconds, slice.runs)} tally
      group by ${groups.map((_, index) => index + 1).join()} having sum(runs) > 0`;
    for (const row of await sql.query<Row>(query, values)) {
      const group = JSON.stringify({ ...row, runs: undefined });
      sums.set(group, { ...row, runs: row.runs + (sums.get(group)?.runs ?? 0) });
    }
  }
  return [...sums.values()];
}

export const countRunsBy = <Column extends keyof Dimensions>(
  sql: Sql,
  filter: RunFilter,
  columns: readonly Column[],
) => sumTally<Counted<Column>>(sql, filter, columns, 0);

/** `bucket` is the start of the span of `bucketSeconds` in which the runs started. */
export const countRunsOverTime = <Column extends keyof Dimensions>(
  sql: Sql,
  filter: RunFilter,
  columns: readonly Column[],
  bucketSeconds: number,
) => sumTally<Counted<Column> & { bucket: Date }>(sql, filter, columns, bucketSeconds);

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
