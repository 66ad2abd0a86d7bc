import type { BackgroundJob } from '@/lib/engine/jobs/background-job';
import type { Context } from '@/lib/features/context';
import { countRunsOfEndedDeployments } from './count-runs';
import { moveDeployRunsAhead } from './queries/deployments';

export const deploymentJobs = (context: Context): BackgroundJob[] => [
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
];
