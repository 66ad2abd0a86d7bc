import * as routes from '@/lib/contracts/destinations';
import { onePage } from '@/lib/contracts/route';
import { handle } from '@/lib/features/endpoint';
import { pageOf } from '@/lib/features/page-of';
import { destinationName, findDestination } from './find-destination';
import { positionOf, selectDestinations, selectSamples } from './queries';
import { setControls } from './set-controls';

export const destinationRoutes = [
  handle(routes.listDestinations, async ({ context, query: { q, cursor, limit } }) => {
    const found = await selectDestinations(context.db.reports, { q, after: cursor, limit: limit + 1 });
    return pageOf(found, limit, positionOf);
  }),
  handle(routes.getDestination, ({ context, params }) => findDestination(context, params.name)),
  handle(routes.getDestinationSamples, async ({ context, params, query }) =>
    onePage(await selectSamples(context.db.reports, destinationName(params.name), query.seconds)),
  ),
  handle(routes.controlDestination, ({ context, actor, params, body }) =>
    setControls(context, actor, params.name, body),
  ),
];
