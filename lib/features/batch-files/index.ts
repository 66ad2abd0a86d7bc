import type { Feature } from '@/lib/features/feature';
import { batchFileRoutes } from './routes';

export { forgetFingerprints } from './queries';

export const batchFiles: Feature = { routes: batchFileRoutes };
