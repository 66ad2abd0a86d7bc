import { MINUTE_MS } from '@/lib/core/time-spans';
import type { Feature } from '@/lib/features/feature';
import { pruneDestinations } from './queries';
import { destinationRoutes } from './routes';

export { selectDestinations } from './queries';

export const destinations: Feature = {
  routes: destinationRoutes,
  jobs: ({ db }) => [{ name: 'prune-destinations', everyMs: MINUTE_MS, run: () => pruneDestinations(db) }],
};
