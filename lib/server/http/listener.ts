import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '@/lib/core/problem';
import { problemReply } from '@/lib/features/problems';
import { send } from './send';

export type Serve = (request: IncomingMessage, response: ServerResponse) => unknown;

const unavailable =
  (why: string): Serve =>
  (_request, response) =>
    send(response, problemReply(new Problem(503, why), { connection: 'close' }));

/** A listening socket that answers 503 until it is told what to serve, and again once it is closing. */
export async function listen(host: string, port: number) {
  let serve = unavailable('Seawall is starting, or waiting for its database');
  // Longer than a load balancer's usual 60 s, so that it never reuses a connection that we have just closed.
  const server = createServer(
    { keepAliveTimeout: 65_000 },
    (request, response) => void serve(request, response),
  );
  try {
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === 'EADDRINUSE' ? 'another program is using it' : message;
    throw new Problem(409, `Cannot listen on ${host} port ${port}: ${cause}. Set PORT or SEAWALL_HOST`);
  }
  const closed = new Promise((resolve) => server.once('close', resolve));
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  const name = reachable.includes(':') ? `[${reachable}]` : reachable;

  return {
    server,
    url: new URL(`http://${name}:${(server.address() as AddressInfo).port}`).origin,
    serve: (next: Serve) => void (serve = next),

    /** Takes nothing new, and waits up to `ms` for the requests under way. */
    async drain(ms: number): Promise<void> {
      serve = unavailable('Seawall is stopping');
      if (server.listening) server.close();
      // Node closes the connections that are idle now, but not those that fall idle later.
      const sweep = setInterval(() => server.closeIdleConnections(), 20);
      await Promise.race([closed, sleep(ms, undefined, { ref: false })]);
      clearInterval(sweep);
    },

    close(): void {
      server.close().closeAllConnections();
    },
  };
}
