import { getOpenApi } from '@/lib/contracts/service';
import { handle, type Endpoint } from '../http/handle';
import { withStatus } from '../http/reply';
import { openApiDocument } from '../openapi';
import { accessRoutes } from './access';
import { alertRoutes } from './alerts';
import { deploymentRoutes } from './deployments';
import { destinationRoutes } from './destinations';
import { drillRoutes } from './drills';
import { monitorRoutes } from './monitor';
import { recoveryRoutes } from './recoveries';
import { retentionRoutes } from './retention';
import { runPartRoutes } from './run-parts';
import { runRoutes } from './runs';
import { secretRoutes } from './secrets';
import { serviceRoutes } from './service';
import { signInRoutes } from './sign-in';
import { triggerRoutes } from './triggers';
import { workflowRoutes } from './workflows';

/**
 * Everything under /api/v1. A new route also needs its line in ../access/every-route.db.test.ts and, unless it is a
 * GET, in ../idempotency/every-route.pg.test.ts.
 */
export const endpoints: Endpoint[] = [
  handle(getOpenApi, () => withStatus(200, openApiDocument(endpoints.map(({ route }) => route)))),
  ...accessRoutes,
  ...alertRoutes,
  ...deploymentRoutes,
  ...drillRoutes,
  ...monitorRoutes,
  ...recoveryRoutes,
  ...retentionRoutes,
  ...runRoutes,
  ...runPartRoutes,
  ...destinationRoutes,
  ...secretRoutes,
  ...serviceRoutes,
  ...signInRoutes,
  ...triggerRoutes,
  ...workflowRoutes,
];
