import type { Feature } from '@/lib/features/feature';
import { recoveryJobs } from './jobs';
import { recoveryRoutes } from './routes';

export { changeStatus, readActiveRecoveries } from './queries/active';
export { markNextDescendants } from './tree/mark-descendants';

export const recoveries: Feature = { routes: recoveryRoutes, jobs: recoveryJobs };
