import {
  controlDestination,
  getDestination,
  getDestinationSamples,
  listDestinations,
} from '@/lib/contracts/destinations';
import { onePage } from '@/lib/contracts/route';
import { selectSamples } from '@/lib/db/destinations/samples';
import {
  destinationName,
  findDestination,
  findDestinations,
} from '@/lib/operations/destinations/find-destination';
import { setControls } from '@/lib/operations/destinations/set-controls';
import { handle } from '../http/handle';

export const destinationRoutes = [
  handle(listDestinations, ({ context, query }) => findDestinations(context, query)),
  handle(getDestination, ({ context, params }) => findDestination(context, params.name)),
  handle(getDestinationSamples, async ({ context, params, query }) =>
    onePage(await selectSamples(context.db.reports, destinationName(params.name), query.seconds)),
  ),
  handle(controlDestination, ({ context, actor, params, body }) =>
    setControls(context, actor, params.name, body),
  ),
];
