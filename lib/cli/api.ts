import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiInput, ApiOutput } from '@/lib/contracts/api-call';
import { bearer, callRoute, NoAnswer } from '@/lib/contracts/call-route';
import type { Route } from '@/lib/contracts/route';
import { Problem } from '@/lib/core/problem';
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
  try {
    return await callRoute({ origin, headers: bearer(token), timeoutMs: ANSWER_TIMEOUT_MS }, route, input);
  } catch (error) {
    if (error instanceof Problem && error.status === 503) throw new CliError(error.message, EXIT.unreachable);
    if (error instanceof Problem && error.status === 401) {
      throw new Problem(401, `${origin} does not accept SEAWALL_TOKEN: it is wrong, revoked or expired`);
    }
    if (!(error instanceof NoAnswer)) throw error;
    const inDoubt = route.method !== 'GET' && !/ECONNREFUSED|ENOTFOUND/.test(error.message);
    const doubt = inDoubt ? ' The request may or may not have arrived.' : '';
    throw new CliError(`No answer from Seawall at ${origin}: ${error.message}.${doubt}`, EXIT.unreachable);
  }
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
      const mayPass = error instanceof CliError && error.exitCode === EXIT.unreachable;
      if (!mayPass || Date.now() - heardAt > PATIENCE_MS) throw error;
      showProgress(error.message);
    }
  }
}
