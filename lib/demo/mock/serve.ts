import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { isJsonObject, type Json, type JsonObject, parseUserJson, stringifyJson } from '@/lib/core/json';

export interface MockRequest {
  /** The last segment of the path, for a route that ends in `/:id`. */
  id: string;
  body: JsonObject;
  token: string | undefined;
  idempotencyKey: string | undefined;
}

export type MockAnswer = { status: number; body: Json } | 'silence';

/** By method and path: `GET /invoices/:id`. */
export type MockRoutes = Record<string, (request: MockRequest) => MockAnswer>;

export const ok = (body: Json): MockAnswer => ({ status: 200, body });
export const refuse = (status: number, code: string, message: string): MockAnswer => ({
  status,
  body: { error: { code, message } },
});

async function answer(routes: MockRoutes, request: IncomingMessage): Promise<MockAnswer> {
  const { method, url = '', headers } = request;
  const cut = url.lastIndexOf('/') + 1;
  const route = routes[`${method} ${url}`] ?? routes[`${method} ${url.slice(0, cut)}:id`];
  if (!route) return refuse(404, 'not_found', `There is no ${method} ${url}`);
  const body = parseUserJson((await text(request)) || '{}');
  return route({
    id: url.slice(cut),
    body: isJsonObject(body) ? body : {},
    token: headers.authorization?.replace('Bearer ', ''),
    idempotencyKey: headers['idempotency-key']?.toString(),
  });
}

/** A JSON service on a free loopback port. */
export async function serve(routes: MockRoutes) {
  async function respond(request: IncomingMessage, response: ServerResponse) {
    const reply = await answer(routes, request).catch((error: Error) =>
      refuse(400, 'invalid', error.message),
    );
    if (reply === 'silence') return;
    response.writeHead(reply.status, { 'content-type': 'application/json' }).end(stringifyJson(reply.body));
  }
  const server = createServer((request, response) => void respond(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
