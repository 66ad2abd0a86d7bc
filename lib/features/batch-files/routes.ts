import * as routes from '@/lib/contracts/triggers';
import { handle } from '@/lib/features/endpoint';
import { withStatus } from '@/lib/features/reply';
import { previewFile, startFile } from './start-file';

export const batchFileRoutes = [
  handle(routes.previewFile, ({ context, query, raw }) => previewFile(context, query, raw)),
  handle(routes.startFile, async ({ context, query, raw, actor }) => {
    const outcome = await startFile(context, query, raw, actor);
    return withStatus(outcome.started ? 201 : 200, outcome);
  }),
];
