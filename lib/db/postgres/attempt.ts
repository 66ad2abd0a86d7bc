// `pg` has no public way to try several servers, or with and without TLS, for one client of a pool. So this file
// resets the client between attempts and closes its socket directly. like-psql.pg.test.ts checks each upgrade of `pg`.
import pg from 'pg';
import { Problem } from '@/lib/core/problem';
import { databaseErrorKind } from '../errors';
import type { PostgresSettings, Server, SslMode } from './settings';
import { SignIn } from './sign-in';
import { tlsOptions } from './tls-options';

/** One way to reach a server: an IP address or a socket's folder. */
export type Endpoint = Required<Server>;

export interface ServerState {
  isStandby: boolean;
  isReadOnly: boolean;
  /** Tells one server from another, through whatever address or pooler it is reached. */
  startedAt: string;
}

/** Prisma misreads times in any other zone or style. PgBouncer repeats both settings in each session that it lends. */
const SET_UP_SESSION = `set timezone = 'UTC'; set datestyle = 'ISO'`;

const READ_STATE = `select pg_is_in_recovery() as "isStandby", pg_postmaster_start_time()::text as "startedAt",
  current_setting('transaction_read_only')::bool as "isReadOnly"`;

/** Whether to use TLS, for each attempt in turn. */
const ENCRYPTION: Record<SslMode, boolean[]> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
};

/** libpq's floor, under which a timeout could strike at once. */
const LEAST_TIMEOUT_SECONDS = 2;

const NO_TLS = 'The server does not support SSL connections';

export const isSocketFolder = (host: string) => host.startsWith('/');

/** The server is down, busy or out of reach, which may pass. ENOENT is a Unix socket that is not there yet. */
export const isUnreachable = (error: NodeJS.ErrnoException) =>
  databaseErrorKind(error) === 'connection' || error.code === 'ENOENT';

/** Closes a connection that will not be used, without an error on the client. */
export function discardConnection({ connection }: pg.Client): void {
  connection.removeAllListeners().on('error', () => {});
  connection.end();
  connection.stream.destroy();
}

/**
 * A `pg` client connects once, to one server, and its pool has already taken it. So each attempt gives it the
 * state of a client that was never used.
 */
function resetClient(client: pg.Client, config: pg.ClientConfig): void {
  // The password is a hidden property, which `assign` would miss.
  Object.assign(client, new pg.Client(config), { password: config.password });
}

async function attempt(
  client: pg.Client,
  base: pg.ClientConfig,
  settings: PostgresSettings,
  endpoint: Endpoint,
  isEncrypted: boolean,
): Promise<ServerState> {
  const signIn = new SignIn(settings, endpoint, isEncrypted);
  const config = {
    ...base,
    host: endpoint.address,
    port: endpoint.port,
    user: settings.user,
    database: settings.dbname,
    password: signIn.password,
    options: settings.options,
    application_name: settings.application_name ?? settings.fallback_application_name,
    keepAlive: settings.keepalives === '1',
    keepAliveInitialDelayMillis: settings.keepalives_idle * 1000,
    connectionTimeoutMillis: 0,
    ssl: isEncrypted && tlsOptions(settings, endpoint.host),
    sslnegotiation: isEncrypted ? settings.sslnegotiation : 'postgres',
    enableChannelBinding: isEncrypted && settings.channel_binding !== 'disable',
  };
  resetClient(client, config);
  signIn.watch(client.connection);

  const seconds = Math.max(settings.connect_timeout, LEAST_TIMEOUT_SECONDS);
  const giveUp = () =>
    client.connection.stream.destroy(
      Object.assign(new Error(`no answer in ${seconds} s`), { code: 'ETIMEDOUT' }),
    );
  const timer = settings.connect_timeout > 0 ? setTimeout(giveUp, seconds * 1000) : undefined;
  // The pool listens only once it has the client. Until then an error fails the step that is under way.
  client.on('error', () => {});
  try {
    await new Promise<void>((resolve, reject) =>
      pg.Client.prototype.connect.call(client, (error?: Error | null) => (error ? reject(error) : resolve())),
    );
    signIn.checkOutcome();
    await client.query(SET_UP_SESSION);
    return (await client.query<ServerState>(READ_STATE)).rows[0]!;
  } catch (error) {
    discardConnection(client);
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Connects `client` to one endpoint, with or without TLS as `sslmode` says. Otherwise gives each attempt's error. */
export async function connectTo(
  client: pg.Client,
  base: pg.ClientConfig,
  settings: PostgresSettings,
  endpoint: Endpoint,
): Promise<ServerState | Error[]> {
  const errors: Error[] = [];
  for (const isEncrypted of isSocketFolder(endpoint.address) ? [false] : ENCRYPTION[settings.sslmode]) {
    try {
      return await attempt(client, base, settings, endpoint, isEncrypted);
    } catch (error) {
      // A file that cannot be read is no reason to go on without TLS.
      if (error instanceof Problem) throw error;
      errors.push(error as Error);
      if (isUnreachable(error as Error)) break;
    }
  }
  // When TLS was only preferred, a server without it is not worth reporting.
  return errors.filter((error) => error === errors.at(-1) || error.message !== NO_TLS);
}
