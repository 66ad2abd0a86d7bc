import * as routes from '@/lib/contracts/audit';
import { handle } from '@/lib/features/endpoint';
import type { Feature } from '@/lib/features/feature';
import { listAudit } from './list-audit';

export { ACTORS, recordAudit } from './record-audit';

export const audit: Feature = {
  routes: [handle(routes.listAudit, ({ context, query }) => listAudit(context, query))],
};
