import type { Endpoint } from '../http/handle';
import { accessRoutes } from './access';
import { monitorRoutes } from './monitor';
import { secretRoutes } from './secrets';
import { serviceRoutes } from './service';
import { signInRoutes } from './sign-in';

/** Everything under /api/v1. A new route also needs its line in ../access/every-route.db.test.ts. */
export const endpoints: Endpoint[] = [
  // One line for each feature.
  ...accessRoutes,
  ...monitorRoutes,
  ...secretRoutes,
  ...serviceRoutes,
  ...signInRoutes,
];
