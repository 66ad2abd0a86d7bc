import * as routes from '@/lib/contracts/drills';
import { handle } from '@/lib/features/endpoint';
import { runDrill } from './run-drill';

export const drillRoutes = [
  handle(routes.runDrill, ({ context, params, body, request }) =>
    runDrill(context, params.name, body, request.signal),
  ),
];
