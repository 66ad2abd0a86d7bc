import * as routes from '@/lib/contracts/destinations';
import { onePage } from '@/lib/contracts/route';
import { handle } from '@/lib/features/endpoint';
import { findDestination, findDestinations, listSamples } from './find-destination';
import { setControls } from './set-controls';

export const destinationRoutes = [
  handle(routes.listDestinations, ({ context, query }) => findDestinations(context, query)),
  handle(routes.getDestination, ({ context, params }) => findDestination(context, params.name)),
  handle(routes.getDestinationSamples, async ({ context, params, query }) =>
    onePage(await listSamples(context, params.name, query.seconds)),
  ),
  handle(routes.controlDestination, ({ context, actor, params, body }) =>
    setControls(context, actor, params.name, body),
  ),
];
