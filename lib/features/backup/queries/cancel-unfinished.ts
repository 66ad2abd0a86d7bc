import { DEPLOY_WORKFLOW } from '@/lib/core/deploy/plan';
import { idsOf, newId } from '@/lib/core/id';
import type { Sql } from '@/lib/db/database';
import { postCancels } from '@/lib/engine/mail/post';
import { abandonDescendants, abandonRuns } from '@/lib/engine/tree/abandon';
import { markNextDescendants } from '@/lib/features/recoveries';

/**
 * Posts each unfinished run a `cancel`, which a worker reads before it sends anything for the run. A deployment's run goes on:
 * it sends nothing, and without it a bad version would keep its share of the runs. No worker is running, so the
 * trees need no lock.
 */
export async function cancelUnfinishedRuns(sql: Sql, at: number): Promise<void> {
  const where = { status: 'RUNNING', workflow: { not: DEPLOY_WORKFLOW } } as const;
  const runs = await sql.prisma.run.findMany({ where, select: { id: true } });
  const ids = idsOf(runs);
  await abandonRuns(sql, ids);
  await postCancels(sql, ids, { type: 'cancel', at, restored: true });
  const recoveryId = newId();
  await abandonDescendants(sql, recoveryId, runs);
  while (await markNextDescendants(sql, recoveryId));
}
