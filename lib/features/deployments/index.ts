import type { Feature } from '@/lib/features/feature';
import { countRunsOfEndedDeployments } from './count-runs';
import { watchStage } from './look';
import { moveDeployRunsAhead } from './queries/deployments';
import { deploymentRoutes } from './routes';

export { selectNewestDeployments } from './queries/deployments';
export { toDeployment } from './read';

export const deployments: Feature = {
  routes: deploymentRoutes,
  jobs: (context) => [
    {
      // A deployment's run must not wait its turn behind the backlog of runs that it is there to judge.
      name: 'hurry-deployments',
      everyMs: 500,
      pendingWork: 'exists (select from deployment where ended_at is null)',
      async run() {
        if (await moveDeployRunsAhead(context.db)) context.engine.wake();
      },
    },
    {
      // It runs often just after a verdict, while people watch. Runs that sleep for days are then counted every 30 s.
      name: 'count-ended-deployments',
      everyMs: 1000,
      pendingWork: `exists (select from deployment where counting_until > now() - interval '2 minutes')`,
      run: () => countRunsOfEndedDeployments(context),
    },
  ],
  tasks: { deploy_stage: watchStage },
};
