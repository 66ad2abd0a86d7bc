import { checkpointIfDue, vacuumNeediestTable } from '@/lib/db/upkeep';
import type { Chore } from './chore';

export const databaseUpkeep: Chore = {
  name: 'database-upkeep',
  everyMs: 2000,
  sign: 'changedRuns',
  async run({ db }) {
    await checkpointIfDue(db);
    return vacuumNeediestTable(db);
  },
};
