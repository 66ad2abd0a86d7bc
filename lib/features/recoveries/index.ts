import type { Feature } from '@/lib/features/feature';
import { recoveryJobs } from './jobs';
import { recoveryRoutes } from './routes';

export { changeStatus, readJobs } from './queries/jobs';
export { abandonDescendants, markNextDescendants } from './tree/abandonments';
export { unfinishedVertices } from './unfinished-vertices';

export const recoveries: Feature = { routes: recoveryRoutes, jobs: recoveryJobs };
