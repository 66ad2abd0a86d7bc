import { foldRunCounts } from '@/lib/db/monitor/fold-counts';
import { sketchRuns } from '@/lib/db/search/sketch-runs';
import type { Chore } from './chore';
import { inBatches } from './in-batches';

/** Keeps counts and search quick. Both are right without it. */
export const indexRuns: Chore = {
  name: 'index-runs',
  everyMs: 2000,
  sign: 'changedRuns',
  async run({ db }) {
    const countsAreBehind = await inBatches(() => foldRunCounts(db));
    return (await inBatches(() => sketchRuns(db))) || countsAreBehind;
  },
};
