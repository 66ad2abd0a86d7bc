import { deleteExpiredAccess } from '@/lib/db/access/expired';
import { deleteOldDeliveries } from '@/lib/db/alerts/deliveries';
import type { Chore } from './chore';

/** Sessions, links and sign-in counters that have run out, and old alerts. */
export const expireRecords: Chore = {
  name: 'expire-records',
  everyMs: 10 * 60_000,
  async run({ db }) {
    await deleteExpiredAccess(db);
    await deleteOldDeliveries(db);
  },
};
