import * as routes from '@/lib/contracts/retention';
import { readRetention } from '@/lib/db/retention/setting';
import { previewRetention, setRetention } from '@/lib/operations/retention/change-retention';
import { handle } from '../http/handle';

export const retentionRoutes = [
  handle(routes.getRetention, ({ context }) => readRetention(context.db)),
  handle(routes.previewRetention, ({ context, query }) => previewRetention(context, query.days)),
  handle(routes.setRetention, ({ context, body, actor }) => setRetention(context, body, actor)),
];
