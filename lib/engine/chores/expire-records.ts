import { deleteExpiredAccess } from '@/lib/db/access/expired';
import { deleteOldDeliveries } from '@/lib/db/alerts/deliveries';
import { deleteExpiredKeys } from '@/lib/db/idempotency-keys';
import { deleteOldIncidentSteps } from '@/lib/db/monitor/incident-steps';
import type { Chore } from './chore';
import { inBatches } from './in-batches';

/** Sessions, links, sign-in counters and idempotency keys that have run out, old alerts, and the steps of old incidents. */
export const expireRecords: Chore = {
  name: 'expire-records',
  everyMs: 10 * 60_000,
  async run({ db }) {
    await deleteExpiredAccess(db);
    await deleteOldDeliveries(db);
    await deleteOldIncidentSteps(db);
    return inBatches(() => deleteExpiredKeys(db));
  },
};
