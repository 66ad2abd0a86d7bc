import type pg from 'pg';
import { awaitPostgres, checkServer } from './await-postgres';
import type { DatabaseLog, Sql } from './database';
import { type Embedded, startEmbedded } from './embedded/start-embedded';
import { setClock } from './follow-clock';
import { createPool, IDLE_TRANSACTION_MS, inTransaction, sqlOnPool } from './pool';
import { Cluster } from './postgres/cluster';
import { readPostgresSettings } from './postgres/settings';

export interface DatabaseOptions {
  /** Unset: the embedded database in `dataDir`. */
  databaseUrl?: string;
  dataDir: string;
  log?: DatabaseLog;
  /** False: fail if PostgreSQL is down. */
  wait?: boolean;
}

export interface PoolShape {
  /** The most connections that the pool opens, on each kind of database. */
  postgres: number;
  embedded: number;
  /** How long to wait for an answer. TCP keepalive does not notice a dead peer while sent data is unacknowledged. */
  silenceMs: number;
}

/** How a database is reached. */
export interface Connection {
  embedded?: Pick<Embedded, 'requireSpace'>;
  /** One connection, whose statements may take as long as they need. */
  patient: pg.Pool;
  openPool(shape: PoolShape): pg.Pool;
  close(): Promise<void>;
}

/** Connects without migrating, and waits for PostgreSQL if it is down or read-only. */
export async function connect(options: DatabaseOptions, idleMs = IDLE_TRANSACTION_MS): Promise<Connection> {
  const { databaseUrl, dataDir, log, wait = true } = options;
  const embedded = databaseUrl ? undefined : await startEmbedded(dataDir, idleMs, log);
  const cluster = databaseUrl ? new Cluster(readPostgresSettings(databaseUrl, process.env)) : undefined;
  const pools: pg.Pool[] = [];

  function openPool(shape: PoolShape) {
    const pool = createPool(
      embedded
        ? { stream: embedded.stream, user: 'postgres', ssl: false, max: shape.embedded }
        : { ...cluster?.poolConfig(), max: shape.postgres, query_timeout: shape.silenceMs },
    );
    pools.push(pool);
    return pool;
  }

  async function close() {
    await Promise.all(pools.splice(0).map((pool) => pool.end()));
    await embedded?.close();
  }

  const patient = openPool({ postgres: 1, embedded: 1, silenceMs: 0 });
  try {
    if (!embedded) {
      await (wait ? awaitPostgres : checkServer)(sqlOnPool(patient), log);
      await setClock(sqlOnPool(patient));
    }
  } catch (error) {
    await close();
    throw error;
  }
  return { embedded, patient, openPool, close };
}

/** One transaction with one snapshot and no time limits, for backups and restores. It does not migrate. */
export async function inLongTransaction<Result>(
  options: DatabaseOptions,
  work: (sql: Sql) => Promise<Result>,
): Promise<Result> {
  const { patient, close } = await connect(options, 0);
  const setUp = `set transaction isolation level repeatable read;
    set local idle_in_transaction_session_timeout = 0; set local statement_timeout = 0`;
  return inTransaction(patient, work, setUp).finally(close);
}
