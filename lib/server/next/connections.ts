import { randomUUID } from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import type { IncomingMessage, Server } from 'node:http';
import { KEEP_ALIVE_MS, type Listener } from '../http/listener';

/** The name is random, so a client cannot send this header itself. */
const ADDRESSES_HEADER = `x-${randomUUID()}`;

/**
 * Next shows a route handler neither its server nor the socket, and passes on whatever X-Forwarded-For the client
 * sent. Node announces each request before Next sees it, so we note the socket's addresses on the request there.
 */
export function watchConnections(listener: Listener): void {
  subscribe('http.server.request.start', (message) => {
    const { request, server } = message as { request: IncomingMessage; server: Server };
    request.headers[ADDRESSES_HEADER] = `${request.socket.localAddress} ${request.socket.remoteAddress}`;
    server.keepAliveTimeout = Math.max(server.keepAliveTimeout, KEEP_ALIVE_MS);
    listener.server = server;
  });
}

/** Both are missing for a request that arrived before `watchConnections`. */
export function addressesOf({ headers }: Request): { local?: string; peer?: string } {
  const [local, peer] = headers.get(ADDRESSES_HEADER)?.split(' ') ?? [];
  return { local, peer };
}

/** Whether a server that listened only on `host` would have received a connection made to the address `local`. */
export function isAddressedTo(host: string, local: string): boolean {
  // `localhost` can mean either loopback address.
  const plain = (address: string) => (address === '::1' ? '127.0.0.1' : address.replace(/^::ffff:/, ''));
  return host === '0.0.0.0' || host === '::' || plain(host) === plain(local);
}
