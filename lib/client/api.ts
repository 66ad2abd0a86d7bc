import { toast } from 'sonner';
import { type ApiInput, type ApiOutput, apiUrl } from '@/lib/contracts/api-call';
import { callRoute, NoAnswer } from '@/lib/contracts/call-route';
import { takesKey } from '@/lib/contracts/idempotency';
import type { Route } from '@/lib/contracts/route';
import { stringifyJson } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import { reportConnection } from './connection';
import { Intents } from './intents';

/** Without it, a connection that hangs would leave old data on screen looking live. */
const READ_TIMEOUT_MS = 30_000;

const intents = new Intents();

const onReplay = () => toast('Your earlier attempt had gone through, so nothing was done twice');

/** Calls a route, or throws its `Problem`, and reports what that showed about the connection. */
export async function api<R extends Route>(route: R, input: ApiInput<R>): Promise<ApiOutput<R>> {
  const { body = null } = input as { body?: unknown };
  if (!takesKey(route, body)) return send(route, input);
  const content = body instanceof Blob ? await body.text() : stringifyJson(body);
  const request = `${route.method} ${apiUrl(route, input)}\n${content}`;
  return intents.carryOut(request, (key) => send(route, input, key));
}

async function send<R extends Route>(route: R, input: ApiInput<R>, idempotencyKey?: string) {
  const timeoutMs = route.method === 'GET' ? READ_TIMEOUT_MS : undefined;
  const needsSignIn = route.access !== 'public';
  try {
    const answer = await callRoute({ timeoutMs, idempotencyKey, onReplay }, route, input);
    reportConnection({ lost: false });
    return answer;
  } catch (error) {
    if (error instanceof Problem) {
      reportConnection({ lost: false, ...(needsSignIn && error.status === 401 && { expired: true }) });
    }
    if (!(error instanceof NoAnswer)) throw error;
    reportConnection({ lost: true });
    const doubt = ' The request may or may not have arrived. Sending it again unchanged is safe.';
    throw new Problem(0, `Seawall can't be reached.${idempotencyKey ? doubt : ''}`);
  }
}
