import type { Feature } from '@/lib/features/feature';
import { alertJobs } from './jobs';
import { alertRoutes } from './routes';

export { channelSealName } from './post-alert';

export const alerts: Feature = { routes: alertRoutes, jobs: alertJobs };
