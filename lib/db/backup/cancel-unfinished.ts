import { DEPLOY_WORKFLOW } from '@/lib/core/deploy/plan';
import { stringifyJson } from '@/lib/core/json';
import type { Mail } from '@/lib/core/run/events';
import type { Sql } from '../database';

/**
 * Leaves each a `cancel`, which a worker reads before it sends anything for the run. A deployment's run goes on:
 * it sends nothing, and without it a bad version would keep its share of the runs.
 */
export async function cancelUnfinishedRuns(sql: Sql, at: number): Promise<void> {
  await sql.query(
    'insert into mail (run_id, message) select id, $1 from live_run join run on id = run_id where workflow <> $2',
    [stringifyJson({ type: 'cancel', at, restored: true } satisfies Mail), DEPLOY_WORKFLOW],
  );
}
