import type { Chore } from './chore';
import { inBatches } from './in-batches';

export const removeOldRuns: Chore = {
  name: 'remove-old-runs',
  everyMs: 3000,
  run: ({ retention }) => inBatches(() => retention.removeBatch(Date.now())),
};
