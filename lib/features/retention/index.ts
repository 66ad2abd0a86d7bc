import type { Feature } from '@/lib/features/feature';
import { removeOldRuns } from './jobs';
import { retentionRoutes } from './routes';

export { offerRetention } from './change-retention';
export { RETENTION_CUTOFF } from './queries/setting';

export const retention: Feature = { routes: retentionRoutes, jobs: (context) => [removeOldRuns(context)] };
