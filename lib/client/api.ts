import type { ApiInput, ApiOutput } from '@/lib/contracts/api-call';
import { callRoute, NoAnswer } from '@/lib/contracts/call-route';
import type { Route } from '@/lib/contracts/route';
import { Problem } from '@/lib/core/problem';
import { reportConnection } from './connection';

/** Without it, a connection that hangs would leave old data on screen looking live. */
const READ_TIMEOUT_MS = 30_000;

/** Calls a route, or throws its `Problem`, and reports what that showed about the connection. */
export async function api<R extends Route>(route: R, input: ApiInput<R>): Promise<ApiOutput<R>> {
  const isRead = route.method === 'GET';
  const needsSignIn = route.access !== 'public';
  try {
    const answer = await callRoute({ timeoutMs: isRead ? READ_TIMEOUT_MS : undefined }, route, input);
    reportConnection({ lost: false, ...(needsSignIn && { expired: false }) });
    return answer;
  } catch (error) {
    if (error instanceof Problem) {
      reportConnection({ lost: false, ...(needsSignIn && error.status === 401 && { expired: true }) });
    }
    if (!(error instanceof NoAnswer)) throw error;
    reportConnection({ lost: true });
    const doubt = isRead ? '' : ' The request may or may not have arrived.';
    throw new Problem(0, `Seawall can't be reached.${doubt}`);
  }
}
