import type { Sql } from '@/lib/db/database';

/** The tables with a `sealed` column, and what names a row. */
const ROW_KEY = { secret: 'name', alert_channel: 'id', data_key: 'id', idempotency_key: 'id' } as const;
export type SealedTable = keyof typeof ROW_KEY;

/** Keeps new workers from registering until the transaction ends. Returns false if a worker is running. */
export async function lockOutWorkersIfNoneIsAlive(sql: Sql): Promise<boolean> {
  await sql.query('lock table worker in exclusive mode');
  return (await sql.query(`select from worker where heartbeat_at > now() - interval '10 s'`)).length === 0;
}

export async function rewriteSealed(
  sql: Sql,
  table: SealedTable,
  rewrite: (key: string, sealed: string) => string,
) {
  const rows = await sql.query<{ key: string; sealed: string }>(
    `select ${ROW_KEY[table]}::text as key, sealed from ${table}`,
  );
  await sql.query(
    `update ${table} set sealed = fresh.sealed from unnest($1::text[], $2::text[]) fresh(key, sealed)
     where ${ROW_KEY[table]}::text = fresh.key`,
    [rows.map(({ key }) => key), rows.map(({ key, sealed }) => rewrite(key, sealed))],
  );
}
