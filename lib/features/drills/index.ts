import type { Feature } from '@/lib/features/feature';
import { drillRoutes } from './routes';

export const drills: Feature = { routes: drillRoutes };
