import type { Feature } from '@/lib/features/feature';
import { secretRoutes } from './routes';

export { openSecretKey } from './secret-key';

export const secrets: Feature = { routes: secretRoutes };
