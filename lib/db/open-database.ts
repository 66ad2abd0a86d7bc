import { PrismaPg } from '@prisma/adapter-pg';
import { CommitConnection } from './commit-connection';
import { connect, type DatabaseOptions } from './connect';
import type { Database, Sql } from './database';
import { followClock } from './follow-clock';
import { PrismaClient } from './generated/client';
import { migrate } from './migrate';
import { inTransaction, sqlOnPool } from './pool';

const ENGINE_SILENCE_MS = 20_000;
const REPORT_LIMIT_MS = 30_000;
// Compiling a plan takes longer than running any of ours.
const REPORT_SET_UP = `set local statement_timeout = ${REPORT_LIMIT_MS}; set local jit = off`;

/** Connects, waiting for PostgreSQL if it is down, and applies pending migrations. */
export async function openDatabase(options: DatabaseOptions): Promise<Database> {
  const { embedded, patient, openPool, close } = await connect(options);
  try {
    await inTransaction(patient, migrate);
  } catch (error) {
    await close();
    throw error;
  }

  // The embedded database serves connections in turn, so having few keeps the engine's wait short.
  const general = openPool({ postgres: 8, embedded: 2, silenceMs: 300_000 });
  const engine = openPool({ postgres: 3, embedded: 3, silenceMs: ENGINE_SILENCE_MS });
  const commits = new CommitConnection(
    openPool({ postgres: 1, embedded: 1, silenceMs: 0 }),
    embedded ? undefined : ENGINE_SILENCE_MS,
  );
  const reports = openPool({ postgres: 4, embedded: 1, silenceMs: REPORT_LIMIT_MS + 5000 });
  const limitedReports: Sql = {
    query: (text, values) => inTransaction(reports, (sql) => sql.query(text, values), REPORT_SET_UP),
  };
  const prisma = new PrismaClient({ adapter: new PrismaPg(general) });
  const stopFollowingClock = embedded ? undefined : followClock(sqlOnPool(engine), options.log);
  let closing: Promise<void> | undefined;

  return {
    ...sqlOnPool(general),
    kind: embedded ? 'embedded' : 'postgres',
    prisma,
    engine: sqlOnPool(engine),
    commits,
    reports: embedded ? { ...sqlOnPool(reports), isSerial: true } : limitedReports,
    transaction: (work) => inTransaction(general, work),
    requireSpace: () => embedded?.requireSpace(),
    close() {
      stopFollowingClock?.();
      return (closing ??= prisma.$disconnect().finally(commits.release).finally(close));
    },
  };
}
