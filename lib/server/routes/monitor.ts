import * as audit from '@/lib/contracts/audit';
import * as monitor from '@/lib/contracts/monitor';
import { countRuns, getOutcomes, getRunFacets } from '@/lib/operations/monitor/count-runs';
import { exportRuns } from '@/lib/operations/monitor/export-runs';
import { listAudit } from '@/lib/operations/monitor/list-audit';
import { listIncidents } from '@/lib/operations/monitor/list-incidents';
import { listRuns } from '@/lib/operations/monitor/list-runs';
import { handle } from '../http/handle';
import { content } from '../http/reply';

export const monitorRoutes = [
  handle(monitor.listRuns, ({ context, query }) => listRuns(context, query)),
  handle(monitor.countRuns, ({ context, query }) => countRuns(context, query)),
  handle(monitor.getRunFacets, ({ context, query }) => getRunFacets(context, query)),
  handle(monitor.getOutcomes, ({ context, query }) => getOutcomes(context, query)),
  handle(monitor.exportRuns, async ({ context, query }) => {
    const { contentType, chunks } = await exportRuns(context, query);
    return content(chunks, contentType, { filename: `runs.${query.format}` });
  }),
  handle(monitor.listIncidents, ({ context, query }) => listIncidents(context, query)),
  handle(audit.listAudit, ({ context, query }) => listAudit(context, query)),
];
