import { deliverAlerts } from '@/lib/operations/alerts/deliveries';
import type { Chore } from './chore';

/** One message a second is also what Slack allows a webhook. */
export const deliverAlertsChore: Chore = {
  name: 'deliver-alerts',
  everyMs: 1000,
  sign: 'dueAlerts',
  run: deliverAlerts,
};
