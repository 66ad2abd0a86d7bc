import * as routes from '@/lib/contracts/workflows';
import { decodeText } from '@/lib/core/decode-text';
import { publishWorkflow } from '@/lib/operations/workflows/publish';
import { getWorkflow, listWorkflows } from '@/lib/operations/workflows/list';
import { validateWorkflow } from '@/lib/operations/workflows/validate';
import { getVersion, listVersions } from '@/lib/operations/workflows/versions';
import { handle } from '../http/handle';

export const workflowRoutes = [
  handle(routes.publishWorkflow, ({ context, raw, actor, query }) =>
    publishWorkflow(context, decodeText(raw), actor, query),
  ),
  handle(routes.validateWorkflow, ({ context, raw }) => validateWorkflow(context, decodeText(raw))),
  handle(routes.listWorkflows, ({ context, query }) => listWorkflows(context, query)),
  handle(routes.getWorkflow, ({ context, params }) => getWorkflow(context, params.name)),
  handle(routes.listVersions, ({ context, params, query }) => listVersions(context, params.name, query)),
  handle(routes.getVersion, ({ context, params }) => getVersion(context, params.name, params.version)),
];
