import { clock } from '@/lib/core/clock';
import { connect, type Connection, type DatabaseOptions } from './connect';
import type { Database, DatabaseLog } from './database';
import { databaseErrorKind } from './errors';
import { followClock } from './follow-clock';
import { migrate } from './migrate';
import { NO_JIT } from './plans';
import { inTransaction, sqlOnPool } from './pool';

const ENGINE_SILENCE_MS = 20_000;
const REPORT_LIMIT_MS = 30_000;
const REPORT_SET_UP = `set local statement_timeout = ${REPORT_LIMIT_MS}; ${NO_JIT}`;

/** Longer than PostgreSQL takes to cancel an autovacuum that is in the way, and well within a worker's lease. */
const MIGRATION_LOCK_WAIT_MS = 2000;

/**
 * While a migration waits for a table, running workers queue behind it. So when a backup or a long report holds
 * the table, or the migration deadlocks with a worker, it lets go and tries again.
 */
async function migrateWhenUnlocked({ patient }: Connection, log?: DatabaseLog): Promise<void> {
  for (;;) {
    try {
      return await inTransaction(patient, migrate, `set local lock_timeout = ${MIGRATION_LOCK_WAIT_MS}`);
    } catch (error) {
      if (databaseErrorKind(error) !== 'retry') throw error;
      log?.warn({ reason: (error as Error).message }, 'Waiting for a lock, to migrate the database');
      await clock.sleep(MIGRATION_LOCK_WAIT_MS);
    }
  }
}

/** Connects, waiting for PostgreSQL if it is down, and applies pending migrations. */
export async function openDatabase(options: DatabaseOptions): Promise<Database> {
  const connection = await connect(options);
  try {
    await migrateWhenUnlocked(connection, options.log);
  } catch (error) {
    await connection.close();
    throw error;
  }
  return databaseOn(connection, options.log);
}

/** Opens the pools of a database that is already migrated. Closing it closes `connection`. */
export function databaseOn({ embedded, openPool, close }: Connection, log?: DatabaseLog): Database {
  // The embedded database serves connections in turn, so having few keeps the engine's wait short.
  const general = openPool({ postgres: 8, embedded: 2, silenceMs: 300_000 });
  const engine = openPool({ postgres: 3, embedded: 3, silenceMs: ENGINE_SILENCE_MS });
  const commits = openPool({ postgres: 1, embedded: 1, silenceMs: ENGINE_SILENCE_MS });
  const reports = openPool({ postgres: 4, embedded: 1, silenceMs: REPORT_LIMIT_MS + 5000 });
  const stopFollowingClock = embedded ? undefined : followClock(sqlOnPool(engine), log);
  let closing: Promise<void> | undefined;

  return {
    ...sqlOnPool(general),
    kind: embedded ? 'embedded' : 'postgres',
    engine: sqlOnPool(engine),
    commits: sqlOnPool(commits),
    reports: embedded ? { ...sqlOnPool(reports), isSerial: true } : sqlOnPool(reports, REPORT_SET_UP),
    transaction: (work) => inTransaction(general, work),
    requireSpace: () => embedded?.requireSpace(),
    close() {
      stopFollowingClock?.();
      return (closing ??= close());
    },
  };
}
