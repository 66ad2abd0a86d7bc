import pg from 'pg';
import type { Sql } from './database';
import { databaseErrorKind } from './errors';

/** A transaction whose process is silent for this long is rolled back. */
export const IDLE_TRANSACTION_MS = 5000;

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

const DriverClient = pg.Client as unknown as new (
  config?: pg.ClientConfig,
) => pg.Client & { getStartupConf(): object };

/** Prisma misreads times in any other zone. PgBouncer passes these parameters on, but refuses `options`. */
export class UtcClient extends DriverClient {
  override getStartupConf(): object {
    return { ...super.getStartupConf(), TimeZone: 'UTC', DateStyle: 'ISO' };
  }
}

export function createPool(config: pg.PoolConfig): pg.Pool {
  const pool = new pg.Pool({ Client: UtcClient, ...config, types, idleTimeoutMillis: 60_000 });
  // The pool drops a broken connection, and a statement that was using it fails by itself.
  const ignore = () => {};
  return pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
}

function sqlOn(client: pg.PoolClient): Sql {
  return {
    query: async <Row>(text: string, values?: unknown[]) => (await client.query(text, values)).rows as Row[],
  };
}

/** Unlike `pool.query`, keeps the connection and its cached plans when only the statement was at fault. */
export function sqlOnPool(pool: pg.Pool): Sql {
  return {
    async query<Row>(text: string, values?: unknown[]) {
      const client = await pool.connect();
      let broken = false;
      try {
        return await sqlOn(client).query<Row>(text, values);
      } catch (error) {
        broken = databaseErrorKind(error) === 'connection';
        throw error;
      } finally {
        client.release(broken);
      }
    },
  };
}

/** `setUp` is SQL that goes in the same round trip as `begin`. */
export async function inTransaction<Result>(
  pool: pg.Pool,
  work: (sql: Sql) => Promise<Result>,
  setUp = '',
): Promise<Result> {
  // In PGlite this limit would end the only session, so the embedded database's thread keeps it instead.
  const idleMs = pool.options.stream ? 0 : IDLE_TRANSACTION_MS;
  const client = await pool.connect();
  let broken = false;
  try {
    await client.query(`begin; set local idle_in_transaction_session_timeout = ${idleMs}; ${setUp}`);
    const result = await work(sqlOn(client));
    const { command } = await client.query('commit');
    if (command !== 'COMMIT') throw new Error('The transaction was rolled back by an error that was caught');
    return result;
  } catch (error) {
    broken = databaseErrorKind(error) === 'connection';
    if (!broken) await client.query('rollback').catch(() => (broken = true));
    throw error;
  } finally {
    client.release(broken);
  }
}
