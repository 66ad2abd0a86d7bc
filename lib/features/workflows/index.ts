import type { Feature } from '@/lib/features/feature';
import { workflowRoutes } from './routes';

export { refuseEndlessLoops } from './check-loops';
export { findWorkflow } from './find';
export { liveGraph } from './live-graph';
export { storeVersion } from './queries/store-version';
export { findVersionLike } from './queries/versions';
export { selectWorkflows, type StoredWorkflow } from './queries/workflows';
export { getVersion } from './versions';

export const workflows: Feature = { routes: workflowRoutes };
