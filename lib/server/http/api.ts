import type { IncomingMessage, ServerResponse } from 'node:http';
import { parse as parseQuery } from 'node:querystring';
import { idempotencyKey, KEY_HEADER, takesKey } from '@/lib/contracts/idempotency';
import { API_BASE, type Route } from '@/lib/contracts/route';
import { ByteBudget, type Reservation, SMALL_BYTES } from '@/lib/core/byte-budget';
import { clock } from '@/lib/core/clock';
import { isJsonObject } from '@/lib/core/json';
import { MIB } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import { validate } from '@/lib/core/validation/validate';
import { authorize, type Caller, type Authenticator, refuseCrossSite } from '@/lib/features/access';
import type { Context } from '@/lib/features/context';
import type { Endpoint } from '@/lib/features/endpoint';
import { answerOnce } from '@/lib/features/idempotency';
import { asProblem, problemReply } from '@/lib/features/problems';
import { Reply, withStatus } from '@/lib/features/reply';
import { recordRequest } from '@/lib/features/service';
import { parseBody, parseLargeBody, readBody } from './body';
import { readParams, Router } from './router';
import { send } from './send';

const NO_BYTES: Buffer = Buffer.alloc(0);
const KEY_FIELD = KEY_HEADER.toLowerCase();
/** For the bodies of the requests under way. Two of the largest batches fit, if two callers send them. */
const BODY_ROOM = { medium: 64 * MIB, large: 64 * MIB };

class IncomingCall {
  params: unknown;
  query: unknown;
  body: unknown;
  raw = NO_BYTES;
  readonly actor: string;

  constructor(
    private readonly response: ServerResponse,
    readonly caller: Caller | undefined,
    public context: Context,
    readonly authenticator: Authenticator,
  ) {
    this.actor = caller?.actor ?? 'anonymous';
  }

  get headers() {
    return this.response.req.headers;
  }

  get peer() {
    return this.response.req.socket.remoteAddress ?? '';
  }

  get signal(): AbortSignal {
    const { response } = this;
    if (response.destroyed) return AbortSignal.abort();
    const controller = new AbortController();
    response.once('close', () => response.writableEnded || controller.abort());
    return controller.signal;
  }
}

async function receiveBody(
  incoming: IncomingCall,
  request: IncomingMessage,
  route: Route,
  room: Reservation,
) {
  const raw = (incoming.raw = await readBody(request, room, route.maxBodyBytes));
  if (!route.body || route.rawBody) return;
  const body = raw.length > SMALL_BYTES ? await parseLargeBody(raw, room.owner) : parseBody(raw);
  // Unless it is an object, there is no field to blame.
  incoming.body = validate(route.body, body, ...(isJsonObject(body) ? [] : ['body']));
}

const replyOf = ({ status = 200 }: Route, answer: unknown) =>
  answer instanceof Reply ? answer : withStatus(status, answer);

/** Answers everything under /api. The returned function never rejects. */
export function createApi(endpoints: readonly Endpoint[], context: Context, authenticator: Authenticator) {
  const router = new Router(endpoints);
  const lastLogged = new Map<number, number>();
  const bodies = new ByteBudget(BODY_ROOM);

  async function call(endpoint: Endpoint, response: ServerResponse, path: string, search: string) {
    const { route } = endpoint;
    const request = response.req;
    if (route.method !== 'GET') refuseCrossSite(request.headers, authenticator.url);
    let caller: Caller | undefined;
    if (route.access !== 'public') {
      caller = await authenticator.identify(response);
      if (!caller) throw new Problem(401, 'Sign in, or send a valid token as `Authorization: Bearer TOKEN`');
      authorize(caller, route.access, route);
    }

    const incoming = new IncomingCall(response, caller, context, authenticator);
    if (route.params) incoming.params = validate(route.params, readParams(route.path, path));
    if (route.query) incoming.query = validate(route.query, parseQuery(search), 'query');
    // The workflow is not known until the body is read, so it is callers who share the room.
    const room = bodies.reserve(`caller ${caller?.id ?? 'unknown'}`);
    try {
      if (route.body || route.rawBody) await receiveBody(incoming, request, route, room);
      return await answer(endpoint, incoming, `${path}?${search}`);
    } finally {
      room.release();
    }
  }

  async function answer(endpoint: Endpoint, incoming: IncomingCall, url: string) {
    const { route } = endpoint;
    const header = incoming.headers[KEY_FIELD];
    if (header === undefined || !takesKey(route, incoming.body))
      return replyOf(route, await endpoint.answer(incoming as never));

    const key = validate(idempotencyKey, header, KEY_HEADER);
    const { method } = route;
    const keyed = { key, callerId: incoming.caller?.id, method, url, body: incoming.raw };
    return answerOnce(context, keyed, async (keyedContext) => {
      incoming.context = keyedContext;
      return replyOf(route, await endpoint.answer(incoming as never));
    });
  }

  /** In an outage every call fails alike, and once a second says it all. */
  function isNews({ status }: Problem): boolean {
    const second = Math.floor(clock.monotonic() / 1000);
    if (status !== 500 && lastLogged.get(status) === second) return false;
    lastLogged.set(status, second);
    return true;
  }

  function refuseUnknown(method: string, path: string): Reply {
    const allow = router.methodsAt(path).join(', ');
    if (allow) return problemReply(new Problem(405, `This path takes ${allow}, not ${method}`), { allow });
    return problemReply(new Problem(404, `No such call. ${API_BASE}/openapi.json lists them all`));
  }

  return async ({ method = 'GET', url = '' }: IncomingMessage, response: ServerResponse): Promise<void> => {
    const mark = url.includes('?') ? url.indexOf('?') : url.length;
    const path = url.startsWith(API_BASE) ? url.slice(API_BASE.length, mark) : '';
    const endpoint = router.find(method, path);
    if (!endpoint) return send(response, refuseUnknown(method, path));
    // Logs and metrics name the pattern and never the URL, which can hold a one-time link or a customer's data.
    const route = endpoint.route.path;
    const started = clock.monotonic();
    try {
      await send(response, await call(endpoint, response, path, url.slice(mark + 1)));
    } catch (error) {
      const problem = asProblem(error);
      if (problem !== error && isNews(problem))
        context.log.error({ err: error, method, route }, 'request failed');
      // Cut off, so that half an export cannot pass for a whole one.
      if (response.headersSent) response.destroy();
      else await send(response, problemReply(problem));
    }
    const ms = clock.monotonic() - started;
    recordRequest(endpoint.route, response.statusCode, ms);
    context.log.debug({ method, route, status: response.statusCode, ms: Math.round(ms) }, 'request');
  };
}
