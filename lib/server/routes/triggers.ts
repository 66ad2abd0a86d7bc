import * as routes from '@/lib/contracts/triggers';
import { previewFile, startFile } from '@/lib/operations/batch-file/start-file';
import { listTriggers } from '@/lib/operations/triggers/list-triggers';
import { pauseSchedule } from '@/lib/operations/triggers/pause-schedule';
import { receiveWebhook } from '@/lib/operations/triggers/receive-webhook';
import { handle } from '../http/handle';
import { withStatus } from '../http/reply';

export const triggerRoutes = [
  handle(routes.listTriggers, ({ context, params, gate }) => listTriggers(context, params.name, gate.url)),
  handle(routes.pauseSchedule, ({ context, params, body, actor }) =>
    pauseSchedule(context, { workflow: params.name, name: params.trigger }, body.paused, actor),
  ),
  handle(routes.receiveWebhook, async ({ context, params, headers, raw }) => {
    const { id, created } = await receiveWebhook(context, {
      workflow: params.name,
      name: params.trigger,
      headers,
      raw,
    });
    return withStatus(created ? 201 : 200, { id });
  }),

  handle(routes.previewFile, ({ context, query, raw }) => previewFile(context, query, raw)),
  handle(routes.startFile, async ({ context, query, raw, actor }) => {
    const outcome = await startFile(context, query, raw, actor);
    return withStatus(outcome.started ? 201 : 200, outcome);
  }),
];
