import { clock } from '@/lib/core/clock';
import { DAY_MS, HOUR_MS } from '@/lib/core/time-spans';
import type { Database } from '@/lib/db/database';
import { existsByIndex } from '@/lib/db/plans';
import type { BackgroundJob } from '@/lib/engine/jobs/background-job';
import { inBatches } from '@/lib/engine/jobs/in-batches';
import type { Context } from '@/lib/features/context';
import { expireSearchIndex } from '@/lib/features/monitor';
import { readRetention, removeClosedRuns, RETENTION_CUTOFF, SWEEP_START } from './queries';

/** A sweep moves forward only. It starts again now and then, for runs that were still needed when it passed. */
export class Retention {
  private place = SWEEP_START;
  private startedAt = 0;

  constructor(private readonly db: Database) {}

  /** Removes one batch. Says whether more may be due. */
  async removeBatch(now: number): Promise<boolean> {
    const { days } = await readRetention(this.db);
    if (days === null) return false;
    const keepMs = days * DAY_MS;
    const { place, more } = await removeClosedRuns(this.db, new Date(now - keepMs), this.place);
    this.place = place;
    if (more) return true;
    if (now - this.startedAt >= Math.min(keepMs, HOUR_MS)) [this.place, this.startedAt] = [SWEEP_START, now];
    // A run that outlives its Bloom filter is indexed again, which should not happen every minute.
    return expireSearchIndex(this.db, new Date(now - Math.max(keepMs, HOUR_MS)));
  }
}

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
