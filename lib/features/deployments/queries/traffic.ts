import type { Sql } from '@/lib/db/database';
import { countRunsBy } from '@/lib/features/monitor';
import { RETENTION_CUTOFF } from '@/lib/features/retention';

/** The workflow's runs of the last week, or of as much of it as the workflow has existed and runs are kept. */
export async function countRecentRuns(sql: Sql, workflow: string): Promise<{ runs: number; since: Date }> {
  const [row] = await sql.query<{ since: Date }>(
    `select greatest(min(published_at), now() - interval '7 days', ${RETENTION_CUTOFF}) as since
     from workflow_version where workflow = $1`,
    [workflow],
  );
  const { since } = row!;
  const [count] = await countRunsBy(sql, { workflow: [workflow], from: since.toISOString() }, ['workflow']);
  return { runs: count?.runs ?? 0, since };
}
