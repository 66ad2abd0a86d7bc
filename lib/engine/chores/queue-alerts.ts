import { queueAlerts } from '@/lib/operations/alerts/queue-alerts';
import type { Chore } from './chore';

export const queueAlertsChore: Chore = {
  name: 'queue-alerts',
  everyMs: 2000,
  sign: 'alertChannels',
  run: (context) => queueAlerts(context),
};
