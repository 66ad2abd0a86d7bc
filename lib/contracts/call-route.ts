import { parseJson, stringifyJson } from '@/lib/core/json';
import { type Issue, Problem } from '@/lib/core/problem';
import { type ApiInput, type ApiOutput, apiUrl } from './api-call';
import { KEY_HEADER, REPLAYED_HEADER } from './idempotency';
import type { Route } from './route';

export type CallRoute = <R extends Route>(route: R, input: ApiInput<R>) => Promise<ApiOutput<R>>;

/** Seawall was not heard from. The message says why. */
export class NoAnswer extends Error {}

interface Server {
  /** The page's own origin, unless given. */
  origin?: string;
  headers?: Record<string, string>;
  timeoutMs?: number;
  idempotencyKey?: string;
  /** Called when the answer is that of an earlier request with the key. */
  onReplay?: () => void;
}

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** How many seconds of `Retry-After` a request waits for. A longer wait is a lockout, and the user must be told. */
const PATIENCE = { atOnce: 2, inAll: 30 };

/** Seawall has no room for the request's body now, and has done nothing with it. */
class Busy extends Problem {
  constructor(
    detail: string,
    readonly seconds: number,
  ) {
    super(429, detail);
  }
}

/**
 * Gives a route's response, or throws its `Problem` or `NoAnswer`. A `Blob` body is sent as it is, under its own type.
 * While Seawall is too busy to read the request, it is sent again under the same key.
 */
export async function callRoute<R extends Route>(
  server: Server,
  route: R,
  input: ApiInput<R>,
): Promise<ApiOutput<R>> {
  for (let waited = 0; ;) {
    try {
      return await callOnce(server, route, input);
    } catch (error) {
      if (!(error instanceof Busy) || (waited += error.seconds) > PATIENCE.inAll) throw error;
      await new Promise((resume) => setTimeout(resume, error.seconds * 1000));
    }
  }
}

async function callOnce<R extends Route>(
  { origin = '', headers, timeoutMs, idempotencyKey, onReplay }: Server,
  route: R,
  input: ApiInput<R>,
): Promise<ApiOutput<R>> {
  const { body, signal } = input as { body?: unknown; signal?: AbortSignal };
  const isReady = body === undefined || body instanceof Blob;
  const signals = [signal, timeoutMs && AbortSignal.timeout(timeoutMs)].filter((each) => !!each);
  let response: Response;
  let text: string;
  try {
    response = await fetch(origin + apiUrl(route, input), {
      method: route.method,
      headers: {
        ...(!isReady && { 'content-type': 'application/json' }),
        ...(idempotencyKey && { [KEY_HEADER]: idempotencyKey }),
        ...headers,
      },
      body: isReady ? body : stringifyJson(body),
      redirect: 'manual',
      signal: signals.length ? AbortSignal.any(signals) : undefined,
    });
    text = await response.text();
  } catch (error) {
    if (signal?.aborted) throw error;
    const { message, code } = ((error as Error).cause ?? error) as Error & { code?: string };
    throw new NoAnswer(message || code);
  }

  // Seawall's answers and refusals are JSON, so anything else is a proxy answering in its place.
  const isJson = response.headers.get('content-type')?.includes('json');
  if (!isJson && response.status === 413)
    throw new Problem(413, 'A proxy in front of Seawall refused the request as too large. Raise its limit');
  if (!isJson && (text || !response.ok)) throw new NoAnswer(`something else answered ${response.status}`);
  if (response.headers.has(REPLAYED_HEADER)) onReplay?.();
  const answer: unknown = text ? parseJson(text) : null;
  if (response.ok) return answer as ApiOutput<R>;
  const { detail = response.statusText, issues } = (answer ?? {}) as { detail?: string; issues?: Issue[] };
  const seconds = Number(response.headers.get('retry-after'));
  if (response.status === 429 && seconds > 0 && seconds <= PATIENCE.atOnce) throw new Busy(detail, seconds);
  throw new Problem(response.status, detail, issues);
}
