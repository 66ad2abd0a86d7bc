import * as routes from '@/lib/contracts/runs';
import { getRun } from '@/lib/operations/runs/get-run';
import { sendSignal } from '@/lib/operations/runs/send-signal';
import { startBatch } from '@/lib/operations/runs/start-batch';
import { hasSameInput, startRun } from '@/lib/operations/runs/start-run';
import { traceIdOf } from '@/lib/steps/http/traceparent';
import { handle } from '../http/handle';
import { withStatus } from '../http/reply';

export const runRoutes = [
  handle(routes.startRun, async ({ context, body, query, headers, caller }) => {
    const traceId = traceIdOf(headers.traceparent);
    const request = { ...body, trigger: 'api', links: traceId ? { traceId } : undefined };
    // People's starts are audited. A program's, made with a token, would drown the log.
    const person = caller.email === null ? undefined : caller.actor;
    const { run, created } = await startRun(context, request, (query.wait ?? 0) * 1000, person);
    if (created) return run;
    return withStatus(200, { ...run, alreadyStarted: { sameInput: await hasSameInput(context, request) } });
  }),
  handle(routes.startBatch, async ({ context, body }) => ({
    ids: await startBatch(context, body),
  })),
  handle(routes.getRun, ({ context, params, query }) => getRun(context, params.id, query)),
  handle(routes.sendSignal, ({ context, params, body, actor }) =>
    sendSignal(context, { ...params, payload: body, actor }),
  ),
];
