import * as routes from '@/lib/contracts/triggers';
import { handle } from '@/lib/features/endpoint';
import { withStatus } from '@/lib/features/reply';
import { listTriggers } from './list-triggers';
import { pauseSchedule } from './pause-schedule';
import { receiveWebhook } from './receive-webhook';

export const triggerRoutes = [
  handle(routes.listTriggers, ({ context, params, authenticator }) =>
    listTriggers(context, params.name, authenticator.url),
  ),
  handle(routes.pauseSchedule, ({ context, params, body, actor }) =>
    pauseSchedule(context, { workflow: params.name, name: params.trigger }, body.paused, actor),
  ),
  handle(routes.receiveWebhook, async ({ context, params, request, raw }) => {
    const { id, created } = await receiveWebhook(context, {
      workflow: params.name,
      name: params.trigger,
      headers: request.headers,
      raw,
    });
    return withStatus(created ? 201 : 200, { id });
  }),
];
