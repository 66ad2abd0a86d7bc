import type { RunFilter } from '@/lib/core/run-filter';
import type { WaitKind } from '@/lib/core/waits';
import type { Sql } from '@/lib/db/database';
import { WAITS_OF_LIVE_RUN } from '@/lib/features/runs';
import { runFilterSql, withoutWaits } from './filter';

/** A row with a `kind` counts the runs that wait for that kind of thing, and one with a `name` those that wait on it. */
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
