import * as routes from '@/lib/contracts/deployments';
import { handle } from '@/lib/features/endpoint';
import { controlDeployment } from './control';
import { createDeployment } from './create';
import { estimateDeployment } from './estimate';
import { getDeployment, listDeployments } from './read';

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
