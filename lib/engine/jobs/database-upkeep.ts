import type { Database } from '@/lib/db/database';
import { checkpointIfDue, vacuumNeediestTable } from '@/lib/db/upkeep';
import type { BackgroundJob } from './background-job';
import { RUNS_HAVE_CHANGED } from './pending-work';

export const databaseUpkeep = (db: Database): BackgroundJob => ({
  name: 'database-upkeep',
  everyMs: 2000,
  pendingWork: RUNS_HAVE_CHANGED,
  async run() {
    await checkpointIfDue(db);
    return vacuumNeediestTable(db);
  },
});
