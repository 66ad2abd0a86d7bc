import { countRunsOfEndedDeployments } from '@/lib/operations/deploy/count-runs';
import type { Chore } from './chore';

/** Often just after a verdict, while people watch. Runs that sleep for days are then counted twice a minute. */
export const countEndedDeployments: Chore = {
  name: 'count-ended-deployments',
  everyMs: 1000,
  sign: 'justEndedDeployments',
  run: countRunsOfEndedDeployments,
};
