import * as routes from '@/lib/contracts/destinations';
import { onePage } from '@/lib/contracts/route';
import {
  findDestination,
  findDestinations,
  listSamples,
} from '@/lib/operations/destinations/find-destination';
import { setControls } from '@/lib/operations/destinations/set-controls';
import { handle } from '../http/handle';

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
