import { PrismaPg } from '@prisma/adapter-pg';
import { awaitPostgres } from './await-postgres';
import type { Database, DatabaseLog } from './database';
import { startEmbedded } from './embedded/start-embedded';
import { PrismaClient } from './generated/client';
import { migrate } from './migrate';
import { createPool, inTransaction, sqlOnPool } from './pool';

export interface DatabaseOptions {
  /** Unset: the embedded database in `dataDir`. */
  databaseUrl?: string;
  dataDir: string;
  log?: DatabaseLog;
}

const REPORT_LIMIT_MS = 30_000;

/**
 * `silenceMs` gives up on a half-open connection, which keepalive misses while data is unacknowledged.
 * The embedded database serves connections in turn, so having few keeps the engine's wait short.
 */
const POOLS = {
  general: { postgres: 8, embedded: 2, silenceMs: 300_000 },
  engine: { postgres: 4, embedded: 4, silenceMs: 20_000 },
  reports: { postgres: 4, embedded: 1, silenceMs: REPORT_LIMIT_MS + 5000 },
  migrations: { postgres: 1, embedded: 1, silenceMs: 0 },
};

/** Connects, waiting for PostgreSQL if it is down, and applies pending migrations. */
export async function openDatabase({ databaseUrl, dataDir, log }: DatabaseOptions): Promise<Database> {
  const embedded = databaseUrl ? undefined : await startEmbedded(dataDir, log);
  const openPool = (size: (typeof POOLS)['general']) =>
    createPool(
      embedded
        ? { stream: embedded.stream, user: 'postgres', ssl: false, max: size.embedded }
        : {
            connectionString: databaseUrl,
            application_name: 'seawall',
            max: size.postgres,
            query_timeout: size.silenceMs,
            connectionTimeoutMillis: 15_000,
            keepAlive: true,
            keepAliveInitialDelayMillis: 5000,
          },
    );

  const migrations = openPool(POOLS.migrations);
  try {
    if (!embedded) await awaitPostgres(sqlOnPool(migrations), log);
    await inTransaction(migrations, migrate).finally(() => migrations.end());
  } catch (error) {
    if (!migrations.ending) await migrations.end();
    await embedded?.close();
    throw error;
  }

  const general = openPool(POOLS.general);
  const engine = openPool(POOLS.engine);
  const reports = openPool(POOLS.reports);
  const prisma = new PrismaClient({ adapter: new PrismaPg(general) });
  const close = async () => {
    await prisma.$disconnect();
    await Promise.all([general, engine, reports].map((pool) => pool.end()));
    await embedded?.close();
  };
  let closing: Promise<void> | undefined;

  return {
    ...sqlOnPool(general),
    kind: embedded ? 'embedded' : 'postgres',
    prisma,
    engine: sqlOnPool(engine),
    reports: embedded
      ? sqlOnPool(reports)
      : {
          query: (text, values) =>
            inTransaction(
              reports,
              (sql) => sql.query(text, values),
              `set local statement_timeout = ${REPORT_LIMIT_MS}; set local jit = off`,
            ),
        },
    transaction: (work) => inTransaction(general, work),
    close: () => (closing ??= close()),
  };
}
