import type { Feature } from '@/lib/features/feature';
import { runSchedules } from './jobs';
import { triggerRoutes } from './routes';

export { forgetMissedFirings } from './queries';

export const triggers: Feature = { routes: triggerRoutes, jobs: (context) => [runSchedules(context)] };
