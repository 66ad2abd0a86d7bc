import { HOUR_MS } from '@/lib/core/time-spans';
import type { Sql } from '@/lib/db/database';
import { tallySql } from '@/lib/features/monitor';

/** `hour` counts from `from`, which is a whole hour. Runs that were recovered by hand are left out. */
export function countOutcomesByHour(sql: Sql, workflow: string[], from: number) {
  const values: unknown[] = [from];
  const tally = tallySql(
    { workflow, status: ['SUCCEEDED', 'FAILED'], from: new Date(from).toISOString() },
    values,
    HOUR_MS / 1000,
  );
  return sql.query<{ workflow: string; hour: number; succeeded: number; failed: number }>(
    `select workflow, floor((extract(epoch from at) * 1000 - $1) / ${HOUR_MS}) as hour,
       coalesce(sum(runs) filter (where status = 'SUCCEEDED'), 0) as succeeded,
       coalesce(sum(runs) filter (where status = 'FAILED'), 0) as failed
     from ${tally} tally group by 1, 2`,
    values,
  );
}
