import * as routes from '@/lib/contracts/run-parts';
import { getRunValue, listAttempts, listSignals } from '@/lib/operations/runs/get-run-parts';
import { handle } from '../http/handle';

export const runPartRoutes = [
  handle(routes.listAttempts, ({ context, params, query }) => listAttempts(context, params.id, query)),
  handle(routes.listSignals, ({ context, params, query }) => listSignals(context, params.id, query)),
  handle(routes.getRunValue, async ({ context, params }) => ({
    value: await getRunValue(context, params.id, params.valueId),
  })),
];
