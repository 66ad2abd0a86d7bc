import * as routes from '@/lib/contracts/retention';
import { handle } from '@/lib/features/endpoint';
import { previewRetention, setRetention } from './change-retention';
import { readRetention } from './queries';

export const retentionRoutes = [
  handle(routes.getRetention, ({ context }) => readRetention(context.db)),
  handle(routes.previewRetention, ({ context, query }) => previewRetention(context, query.days)),
  handle(routes.setRetention, ({ context, body, actor }) => setRetention(context, body, actor)),
];
