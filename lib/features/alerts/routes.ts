import * as routes from '@/lib/contracts/alerts';
import { onePage } from '@/lib/contracts/route';
import { handle } from '@/lib/features/endpoint';
import { addChannel, listChannels, removeChannel, testChannel } from './channels';
import { listDeliveries } from './deliveries';

export const alertRoutes = [
  handle(routes.listAlertChannels, async ({ context }) => onePage(await listChannels(context))),
  handle(routes.createAlertChannel, ({ context, body, actor }) => addChannel(context, body, actor)),
  handle(routes.deleteAlertChannel, ({ context, params, actor }) => removeChannel(context, params.id, actor)),
  handle(routes.testAlertChannel, ({ context, params, actor }) => testChannel(context, params.id, actor)),
  handle(routes.listAlertDeliveries, async ({ context }) => onePage(await listDeliveries(context))),
];
