import { stringifyJson } from '@/lib/core/json';
import type { Mail } from '@/lib/core/run/events';
import type { Sql } from '../database';

/** Leaves each a `cancel`, which a worker reads before it sends anything for the run. */
export async function cancelUnfinishedRuns(sql: Sql, at: number): Promise<void> {
  await sql.query('insert into mail (run_id, message) select run_id, $1 from live_run', [
    stringifyJson({ type: 'cancel', at } satisfies Mail),
  ]);
}
