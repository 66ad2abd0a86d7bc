import { setTimeout as sleep } from 'node:timers/promises';
import { readJobs } from '@/lib/db/recoveries/jobs';
import { advanceJob } from '@/lib/operations/recoveries/advance-job';
import { RECOVERY_CHORE } from '@/lib/operations/recoveries/recoveries';
import type { Chore } from './chore';

const BUSY_PAUSE_MS = 25;

export const recoveries: Chore = {
  name: RECOVERY_CHORE,
  everyMs: 500,
  sign: 'openRecoveries',
  async run(context) {
    const failures: unknown[] = [];
    let isBusy = false;
    for (const job of await readJobs(context.db)) {
      // One job's trouble must not hold up the others.
      if (await advanceJob(context, job).catch((error: unknown) => void failures.push(error))) isBusy = true;
    }
    if (failures.length > 0) throw failures[0];
    if (!isBusy) return;
    await sleep(BUSY_PAUSE_MS);
    context.engine.runChoreSoon(RECOVERY_CHORE);
  },
};
