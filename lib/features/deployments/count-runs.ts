import { isDeepStrictEqual } from 'node:util';
import { overdueRule } from '@/lib/core/deploy/plan';
import type { Sql } from '@/lib/db/database';
import type { Context } from '@/lib/features/context';
import { addCounts } from './progress';
import { markDelayedRuns } from './queries/delays';
import { selectIdsStillCounting, updateDeployment, type StoredDeployment } from './queries/deployments';
import { observeRuns } from './queries/evidence';
import { readClock } from './queries/routing';
import { lockDeployment } from './read';

/** A run gets its id before it is committed, so runs this recent are counted again at every look. */
const RECOUNTED_MS = 5000;

/** Brings a deployment's counts up to `now`. The caller holds its lock, and stores them if they have `changed`. */
export async function countRuns(sql: Sql, deployment: StoredDeployment, now: number) {
  const { progress, plan, countingUntil } = deployment;
  const until = countingUntil?.getTime() ?? Math.max(progress.countedUntil, now - RECOUNTED_MS);
  const delays = await markDelayedRuns(sql, deployment, now);
  const seen = await observeRuns(sql, deployment, { now, until, overdue: overdueRule(plan) });
  const counted = addCounts(progress, seen.counts);
  return {
    progress: {
      ...counted,
      countedUntil: until,
      baseline: { ...progress.baseline, slowMs: seen.liveSlowMs },
    },
    pausedWaits: delays.pausedWaits,
    runsRead: seen.counts.reduce((sum, { runs }) => sum + runs, delays.runsRead),
    changed: seen.wasPassed || !isDeepStrictEqual(counted, progress),
  };
}

/** Goes on counting the runs that ended deployments left unfinished, until the last has ended. */
export async function countRunsOfEndedDeployments({ db }: Context): Promise<void> {
  for (const id of await selectIdsStillCounting(db)) {
    await db.transaction(async (sql) => {
      const deployment = await lockDeployment(sql, id);
      if (!deployment.countingUntil) return;
      const { progress, changed } = await countRuns(sql, deployment, await readClock(sql));
      const watched = await sql.prisma.deploymentRun.findFirst({ where: { deploymentId: id } });
      const countingUntil = watched ? deployment.countingUntil : null;
      if (changed || !countingUntil) await updateDeployment(sql, { ...deployment, progress, countingUntil });
    });
  }
}
