import * as routes from '@/lib/contracts/runs';
import { getRun } from '@/lib/operations/runs/get-run';
import { sendSignal } from '@/lib/operations/runs/send-signal';
import { startBatch } from '@/lib/operations/runs/start-batch';
import { startRun } from '@/lib/operations/runs/start-run';
import { traceIdOf } from '@/lib/steps/http/traceparent';
import { handle } from '../http/handle';
import { withStatus } from '../http/reply';

export const runRoutes = [
  handle(routes.startRun, async ({ context, body, query, headers }) => {
    const traceId = traceIdOf(headers.traceparent);
    const request = { ...body, trigger: 'api', links: traceId ? { traceId } : undefined };
    const { run, created } = await startRun(context, request, (query.wait ?? 0) * 1000);
    return created ? run : withStatus(200, run);
  }),
  handle(routes.startBatch, async ({ context, body }) => ({
    ids: await startBatch(context, body),
  })),
  handle(routes.getRun, ({ context, params }) => getRun(context, params.id)),
  handle(routes.sendSignal, ({ context, params, body, actor }) =>
    sendSignal(context, { ...params, payload: body, actor }),
  ),
];
