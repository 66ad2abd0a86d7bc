import * as routes from '@/lib/contracts/drills';
import { runDrill } from '@/lib/operations/drills/run-drill';
import { handle } from '../http/handle';

export const drillRoutes = [
  handle(routes.runDrill, ({ context, params, body, signal }) =>
    runDrill(context, params.name, body, signal),
  ),
];
