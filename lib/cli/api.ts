import { setTimeout as sleep } from 'node:timers/promises';
import { type AnyInput, type ApiInput, type ApiOutput, apiUrl, bodyOf } from '@/lib/contracts/api-call';
import type { Route } from '@/lib/contracts/route';
import { parseJson } from '@/lib/core/json';
import { type Issue, Problem } from '@/lib/core/problem';
import { CliError, EXIT } from './exit';
import { showProgress } from './output';

const ANSWER_TIMEOUT_MS = 120_000;
const POLL_MS = 200;
/** Long enough to sit out a restart. */
const PATIENCE_MS = 60_000;

function readConnection() {
  const { SEAWALL_URL, PORT, SEAWALL_TOKEN, SEAWALL_ADMIN_TOKEN } = process.env;
  const url = URL.parse(SEAWALL_URL?.trim() || `http://127.0.0.1:${PORT || 3000}`);
  if (!url?.protocol.startsWith('http'))
    throw new CliError('SEAWALL_URL must start with http:// or https://');
  const token = (SEAWALL_TOKEN || SEAWALL_ADMIN_TOKEN)?.trim();
  if (!token || !/^[!-~]+$/.test(token)) {
    throw new CliError("Set SEAWALL_TOKEN to an API token. The console's Settings page makes one.");
  }
  return { origin: url.origin, token };
}

/** Calls a route, or throws its `Problem`. */
export async function api<R extends Route>(route: R, input: ApiInput<R>): Promise<ApiOutput<R>> {
  const { origin, token } = readConnection();
  const { body, headers } = bodyOf((input as AnyInput).body);
  const unreachable = (cause: string) => {
    const inDoubt = route.method !== 'GET' && !/ECONNREFUSED|ENOTFOUND/.test(cause);
    const doubt = inDoubt ? ' The request may or may not have arrived.' : '';
    return new CliError(`No answer from Seawall at ${origin}: ${cause}.${doubt}`, EXIT.unreachable);
  };

  let response: Response;
  let text: string;
  try {
    response = await fetch(origin + apiUrl(route, input), {
      method: route.method,
      headers: { ...headers, authorization: `Bearer ${token}` },
      body,
      redirect: 'manual',
      signal: AbortSignal.timeout(ANSWER_TIMEOUT_MS),
    });
    text = await response.text();
  } catch (error) {
    const { message, code } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    throw unreachable(message || String(code));
  }

  const isJson = response.headers.get('content-type')?.includes('json');
  if (!isJson && (text || !response.ok)) throw unreachable(`something else answered ${response.status}`);
  const answer: unknown = text ? parseJson(text) : null;
  if (response.ok) return answer as ApiOutput<R>;
  const { detail = response.statusText, issues } = answer as { detail?: string; issues?: Issue[] };
  if (response.status === 503) throw new CliError(detail, EXIT.unreachable);
  throw new Problem(response.status, detail, issues);
}

/** Reads until `progress` has nothing more to say, showing what it says meanwhile. */
export async function follow<State>(
  read: () => Promise<State>,
  progress: (state: State) => string | false,
): Promise<State> {
  for (let heardAt = Date.now(); ; await sleep(POLL_MS)) {
    try {
      const state = await read();
      const line = progress(state);
      if (!line) return state;
      showProgress(line);
      heardAt = Date.now();
    } catch (error) {
      if (!(error instanceof CliError) || Date.now() - heardAt > PATIENCE_MS) throw error;
      showProgress(error.message);
    }
  }
}
