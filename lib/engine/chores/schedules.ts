import { fireSchedules } from '@/lib/operations/triggers/fire-schedules';
import { syncSchedules } from '@/lib/operations/triggers/sync-schedules';
import type { Chore } from './chore';

export const schedules: Chore = {
  name: 'schedules',
  everyMs: 500,
  sign: 'dueSchedules',
  async run(context) {
    await syncSchedules(context);
    await fireSchedules(context);
  },
};
