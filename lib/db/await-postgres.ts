import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '@/lib/core/problem';
import type { DatabaseLog, Sql } from './database';
import { databaseErrorKind } from './errors';

const OLDEST_MAJOR = 15;
const LONGEST_WAIT_MS = 5000;

/** Names PostgreSQL in messages such as "self-signed certificate". Keeps the code, for `databaseErrorKind`. */
function failToConnect(cause: NodeJS.ErrnoException): never {
  if (cause instanceof Problem) throw cause;
  const message = `Could not connect to PostgreSQL at DATABASE_URL: ${cause.message || cause.code}`;
  throw Object.assign(new Error(message, { cause }), { code: cause.code ?? 'POSTGRES_CONNECT' });
}

export async function checkServer(sql: Sql): Promise<void> {
  const [server] = await sql
    .query<{ major: number; encoding: string }>(
      `select current_setting('server_version_num')::int / 10000 as major,
            current_setting('server_encoding') as encoding`,
    )
    .catch(failToConnect);
  if (!server || server.major < OLDEST_MAJOR) {
    throw new Problem(
      409,
      `Seawall needs PostgreSQL ${OLDEST_MAJOR} or later, and this is ${server?.major}.`,
    );
  }
  if (server.encoding !== 'UTF8') {
    throw new Problem(
      409,
      `Seawall needs a database with the UTF8 encoding, and this one has ${server.encoding}.`,
    );
  }
}

/** Waits for a server that is down or read-only. A wrong password, database, version or encoding fails at once. */
export async function awaitPostgres(sql: Sql, log?: DatabaseLog): Promise<void> {
  for (let waitMs = 100; ; waitMs = Math.min(waitMs * 2, LONGEST_WAIT_MS)) {
    try {
      return await checkServer(sql);
    } catch (error) {
      if (databaseErrorKind(error) !== 'connection') throw error;
      log?.warn({ reason: (error as Error).message, waitMs }, 'Waiting for PostgreSQL');
      await sleep(waitMs);
    }
  }
}
