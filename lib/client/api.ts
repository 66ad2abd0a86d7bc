import { apiUrl, bodyOf, type AnyInput, type ApiInput, type ApiOutput } from '@/lib/contracts/api-call';
import type { Route } from '@/lib/contracts/route';
import { parseJson } from '@/lib/core/json';
import { Problem, type Issue } from '@/lib/core/problem';
import { reportConnection } from './connection';

/** Without it, a connection that hangs would leave old data on screen looking live. */
const READ_TIMEOUT_MS = 30_000;

function lostConnection(route: Route): Problem {
  reportConnection({ lost: true });
  const doubt = route.method === 'GET' ? '' : ' The request may or may not have arrived.';
  return new Problem(0, `Seawall can't be reached.${doubt}`);
}

/** Calls a route, or throws its `Problem`. A `Blob` body is sent as it is, under its own type. */
export async function api<R extends Route>(route: R, input: ApiInput<R>): Promise<ApiOutput<R>> {
  const { body, signal } = input as AnyInput;
  const timeout = route.method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT_MS) : undefined;
  let response: Response;
  let text: string;
  try {
    response = await fetch(apiUrl(route, input), {
      method: route.method,
      signal: AbortSignal.any([signal, timeout].filter((each) => each !== undefined)),
      ...bodyOf(body),
    });
    text = await response.text();
  } catch (error) {
    throw signal?.aborted ? error : lostConnection(route);
  }

  // Seawall's own refusals are problems, so anything else is a proxy answering in its place.
  if (!response.ok && !response.headers.get('content-type')?.includes('json')) throw lostConnection(route);
  reportConnection({ lost: false });
  if (route.access !== 'public' && (response.ok || response.status === 401)) {
    reportConnection({ expired: !response.ok });
  }

  const answer: unknown = text ? parseJson(text) : null;
  if (response.ok) return answer as ApiOutput<R>;
  const problem = answer as { title?: string; detail?: string; issues?: Issue[] };
  throw new Problem(response.status, problem.detail ?? problem.title ?? response.statusText, problem.issues);
}
