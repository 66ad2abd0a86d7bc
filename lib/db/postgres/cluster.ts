import { lookup } from 'node:dns/promises';
import pg from 'pg';
import {
  connectTo,
  discardConnection,
  type Endpoint,
  isSocketFolder,
  isUnreachable,
  type ServerState,
} from './attempt';
import type { PostgresSettings, Server } from './settings';

/** SQLSTATE for a connection that could not be made. Callers wait such an error out. */
const UNABLE_TO_CONNECT = '08001';
const QUEUE_WAIT_MS = 5000;

const nameOf = ({ host, port }: Server) => `${host} port ${port}`;

const moveToFront = <Item>(items: Item[], isFirst: (item: Item) => boolean) =>
  items.toSorted((a, b) => Number(isFirst(b)) - Number(isFirst(a)));

/**
 * The servers that a connection URL names. Every connection to PostgreSQL is made here, as libpq would make it:
 * each address of each host in turn, until one takes writes.
 */
export class Cluster {
  /** Tried first, so that a dead host costs its timeout once, and not for every connection. */
  private lastUsed: { server: Server; address: string } | undefined;
  private readonly connected = new Map<pg.Client, ServerState>();

  constructor(private readonly settings: PostgresSettings) {}

  /** The settings that make a pool connect through this cluster. */
  poolConfig(): pg.PoolConfig {
    const connect = (client: pg.Client, base: pg.ClientConfig) => this.connect(client, base);
    class ClusterClient extends pg.Client {
      readonly #base: pg.ClientConfig;

      constructor(base: pg.ClientConfig = {}) {
        super({ ssl: false, sslnegotiation: 'postgres' });
        this.#base = base;
      }

      override connect(): Promise<pg.Client>;
      override connect(done: (error?: Error) => void): void;
      override connect(done?: (error?: Error) => void) {
        const connecting = connect(this, this.#base);
        if (!done) return connecting.then(() => this as pg.Client);
        connecting.then(() => done(), done);
      }
    }
    const { connect_timeout: seconds, servers } = this.settings;
    return {
      Client: ClusterClient,
      connectionTimeoutMillis: seconds && seconds * 1000 * servers.length + QUEUE_WAIT_MS,
    };
  }

  private async connect(client: pg.Client, base: pg.ClientConfig): Promise<void> {
    const reasons = new Set<string>();
    const failure = (code: string | undefined) => Object.assign(new Error([...reasons].join('; ')), { code });

    for (const server of moveToFront(this.settings.servers, (each) => each === this.lastUsed?.server)) {
      const note = (reason: string) => reasons.add(`${nameOf(server)}: ${reason}`);
      const endpoints = await this.endpointsOf(server).catch((error: Error) => void note(error.message));
      for (const endpoint of endpoints ?? []) {
        const outcome = await connectTo(client, base, this.settings, endpoint);
        if (Array.isArray(outcome)) {
          for (const { message } of outcome) note(message);
          // As in libpq, a server that turns the client away ends the search.
          const last: NodeJS.ErrnoException = outcome.at(-1)!;
          if (!isUnreachable(last)) throw failure(last.code);
        } else if (outcome.isReadOnly) {
          note(outcome.isStandby ? 'it is a read-only standby' : 'it is read-only');
          discardConnection(client);
        } else {
          this.lastUsed = { server, address: endpoint.address };
          return this.adopt(client, outcome);
        }
      }
    }
    throw failure(UNABLE_TO_CONNECT);
  }

  private async endpointsOf({ host, address, port }: Server): Promise<Endpoint[]> {
    if (address || isSocketFolder(host)) return [{ host, address: address ?? host, port }];
    const endpoints = (await lookup(host, { all: true })).map(({ address }) => ({ host, address, port }));
    return moveToFront(endpoints, ({ address }) => address === this.lastUsed?.address);
  }

  /** A former primary may stay up, read-only. Connections that were left on it would go on reading old data. */
  private adopt(client: pg.Client, state: ServerState): void {
    for (const [other, { startedAt }] of this.connected) {
      // Not `end()`: a pool drops an idle client only when its connection fails.
      if (startedAt !== state.startedAt) other.connection.stream.destroy();
    }
    this.connected.set(client, state);
    client.once('end', () => this.connected.delete(client));
  }
}
