import type { Feature } from '@/lib/features/feature';
import { runRoutes } from './routes';

export { getRun } from './get-run';
export { LongJournals } from './long-journals';
export { readIdsByKeys, readInputsByKeys } from './queries/read-by-keys';
export { startRun } from './start-run';

export const runs: Feature = { routes: runRoutes };
