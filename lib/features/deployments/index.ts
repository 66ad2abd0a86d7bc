import type { Feature } from '@/lib/features/feature';
import { deploymentJobs } from './jobs';
import { watchStage } from './look';
import { deploymentRoutes } from './routes';

export { selectNewestDeployments } from './queries/deployments';
export { toDeployment } from './read';

export const deployments: Feature = {
  routes: deploymentRoutes,
  jobs: deploymentJobs,
  tasks: { deploy_stage: watchStage },
};
