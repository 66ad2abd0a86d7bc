import * as contract from '@/lib/contracts/workflows';
import { publishWorkflow } from '@/lib/operations/publish';
import { handle } from '../http/handle';

export const workflowRoutes = [
  handle(contract.publishWorkflow, ({ context, raw, actor }) => publishWorkflow(context, raw.toString(), actor)),
];
