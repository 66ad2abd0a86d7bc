import { clock } from '@/lib/core/clock';
import { existsByIndex } from '@/lib/db/plans';
import type { BackgroundJob } from '@/lib/engine/jobs/background-job';
import { inBatches } from '@/lib/engine/jobs/in-batches';
import type { Context } from '@/lib/features/context';
import { RETENTION_CUTOFF } from './queries';
import { Retention } from './retention';

export function removeOldRuns({ db }: Context): BackgroundJob {
  const retention = new Retention(db);
  const expired = `run where status <> 'RUNNING' and status <> 'FAILED' and ended_at < ${RETENTION_CUTOFF}`;
  return {
    name: 'remove-old-runs',
    everyMs: 1000,
    pendingWork: existsByIndex(expired, 'ended_at'),
    run: () => inBatches(() => retention.removeBatch(clock.now())),
  };
}
