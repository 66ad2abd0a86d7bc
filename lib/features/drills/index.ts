import * as routes from '@/lib/contracts/drills';
import { handle } from '@/lib/features/endpoint';
import type { Feature } from '@/lib/features/feature';
import { runDrill } from './run-drill';

export const drills: Feature = {
  routes: [
    handle(routes.runDrill, ({ context, params, body, request }) =>
      runDrill(context, params.name, body, request.signal),
    ),
  ],
};
