import type { BackgroundJob } from '@/lib/engine/jobs/background-job';
import { inBatches } from '@/lib/engine/jobs/in-batches';
import { RUNS_HAVE_CHANGED } from '@/lib/engine/jobs/pending-work';
import type { Context } from '@/lib/features/context';
import { foldRunCounts } from './queries/fold-counts';
import { indexQueuedRuns } from './search/search-index';

/** Brings the rollups and the Bloom filters up to date. Counts and search are exact without it, only slower. */
export const indexRuns = ({ db }: Context): BackgroundJob => ({
  name: 'index-runs',
  everyMs: 2000,
  pendingWork: RUNS_HAVE_CHANGED,
  async run() {
    const countsAreBehind = await inBatches(() => foldRunCounts(db));
    return (await inBatches(() => indexQueuedRuns(db))) || countsAreBehind;
  },
});
