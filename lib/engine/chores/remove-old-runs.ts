import { clock } from '@/lib/core/clock';
import type { Chore } from './chore';
import { inBatches } from './in-batches';

export const removeOldRuns: Chore = {
  name: 'remove-old-runs',
  everyMs: 1000,
  sign: 'expiredRuns',
  run: ({ retention }) => inBatches(() => retention.removeBatch(clock.now())),
};
