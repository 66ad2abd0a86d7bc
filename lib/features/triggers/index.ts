import type { Feature } from '@/lib/features/feature';
import { fireSchedules } from './fire-schedules';
import { triggerRoutes } from './routes';
import { syncSchedules } from './sync-schedules';

export { forgetMissedFirings } from './queries';

export const triggers: Feature = {
  routes: triggerRoutes,
  jobs: (context) => [
    {
      name: 'schedules',
      everyMs: 500,
      pendingWork: `exists (select from schedule where last_result = 'starting' or (next_at <= now() and not paused))
    or exists (select from workflow w left join schedule_source o on o.workflow = w.name
               where o.version is distinct from w.live_version)`,
      troubleIfStuck: 'The engine cannot fire schedules',
      async run() {
        await syncSchedules(context);
        await fireSchedules(context);
      },
    },
  ],
};
