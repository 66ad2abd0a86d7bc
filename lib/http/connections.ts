import { isIP } from 'node:net';
import { buildConnector, Client } from 'undici';
import { lookupAmong } from './lookup';
import { isPublicAddress, notPublicError } from './public-address';

// undici's Pool scans all its connections for each request, never shrinks, and cannot tell how long one
// has been idle. A stack of single connections for each origin does all three in constant time.

/** How long an idle connection is kept: by default, and at most where the server's `Keep-Alive` header offers more. */
const IDLE_MS = { usual: 4_000, most: 30_000 };
/** Idle connections to hosts that run data chose are limited in number, so they are closed sooner. */
const mostIdleMs = (publicOnly: boolean) => (publicOnly ? IDLE_MS.usual : IDLE_MS.most);
/**
 * A request that meets a connection just as the server closes it looks the same as one that was processed.
 * Servers keep idle connections for a second or more, so one used this recently is safe for a write.
 */
const FRESH_MS = 500;
/** Run data can name any number of hosts. */
const MAX_IDLE_DYNAMIC = 256;

export interface Connection {
  client: Client;
  pool: string;
  publicOnly: boolean;
  idleSince: number;
}

const CONNECT = { timeout: 10_000, autoSelectFamily: true, autoSelectFamilyAttemptTimeout: 1_000 };
const connectAnywhere = buildConnector({ ...CONNECT, lookup: lookupAmong(() => true) });
const connectByPublicName = buildConnector({ ...CONNECT, lookup: lookupAmong(isPublicAddress) });
const connectPublic: buildConnector.connector = (options, callback) => {
  // An address in the URL is never looked up.
  if (isIP(options.hostname) && !isPublicAddress(options.hostname)) {
    queueMicrotask(() => callback(notPublicError(), null));
  } else connectByPublicName(options, callback);
};

/** Each stack holds its longest-idle connection first. */
const idle = new Map<string, Connection[]>();
let idleDynamic = 0;
let sweeper: NodeJS.Timeout | undefined;

export function takeConnection(origin: string, publicOnly: boolean, mustBeFresh: boolean): Connection {
  const pool = publicOnly ? `public ${origin}` : origin;
  const latest = idle.get(pool)?.pop();
  if (latest) {
    if (publicOnly) idleDynamic--;
    if (!mustBeFresh || performance.now() - latest.idleSince < FRESH_MS) return latest;
    // The old connection is closed, so that there are never more open than were once in use together.
    discardConnection(latest);
  }
  const client = new Client(origin, {
    connect: publicOnly ? connectPublic : connectAnywhere,
    keepAliveTimeout: IDLE_MS.usual,
    keepAliveMaxTimeout: mostIdleMs(publicOnly),
    keepAliveTimeoutThreshold: 500,
    maxHeaderSize: 64 * 1024,
    // The call's own deadline covers both.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  return { client, pool, publicOnly, idleSince: 0 };
}

export function releaseConnection(connection: Connection): void {
  if (connection.publicOnly) {
    if (idleDynamic >= MAX_IDLE_DYNAMIC) return void connection.client.close(() => {});
    idleDynamic++;
  }
  connection.idleSince = performance.now();
  const stack = idle.get(connection.pool);
  if (stack) stack.push(connection);
  else idle.set(connection.pool, [connection]);
  sweeper ??= setTimeout(sweep, IDLE_MS.usual).unref();
}

/** Also drops a request that is still queued or connecting, so it can never leave later. */
export function discardConnection(connection: Connection): void {
  connection.client.destroy(() => {});
}

function sweep(): void {
  const now = performance.now();
  const isExpired = ({ idleSince, publicOnly }: Connection) => now - idleSince >= mostIdleMs(publicOnly);
  for (const [pool, stack] of idle) {
    const expired = stack.splice(0, stack.findLastIndex(isExpired) + 1);
    for (const connection of expired) {
      if (connection.publicOnly) idleDynamic--;
      discardConnection(connection);
    }
    if (stack.length === 0) idle.delete(pool);
  }
  sweeper = idle.size ? setTimeout(sweep, IDLE_MS.usual).unref() : undefined;
}
