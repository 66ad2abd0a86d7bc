import * as routes from '@/lib/contracts/deployments';
import { controlDeployment } from '@/lib/operations/deploy/control';
import { createDeployment } from '@/lib/operations/deploy/create';
import { estimateDeployment } from '@/lib/operations/deploy/estimate';
import { getDeployment, listDeployments } from '@/lib/operations/deploy/read';
import { handle } from '../http/handle';

export const deploymentRoutes = [
  handle(routes.createDeployment, ({ context, params, body, actor }) =>
    createDeployment(context, params.name, body, actor),
  ),
  handle(routes.estimateDeployment, ({ context, params, query }) =>
    estimateDeployment(context, params.name, query),
  ),
  handle(routes.listDeployments, ({ context, params, query }) =>
    listDeployments(context, params.name, query),
  ),
  handle(routes.getDeployment, ({ context, params }) => getDeployment(context, params.id)),
  handle(routes.controlDeployment, ({ context, params, body, actor }) =>
    controlDeployment(context, params, body.reason, actor),
  ),
];
