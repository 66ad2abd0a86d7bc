import type { Sql } from '@/lib/db/database';

/** Oldest first. */
export const readDataKeys = (sql: Sql) =>
  sql.query<{ id: number; sealed: string }>('select id, sealed from data_key order by id');

export async function insertDataKeyIfAbsent(sql: Sql, id: number, sealed: string): Promise<void> {
  await sql.query('insert into data_key (id, sealed) values ($1, $2) on conflict do nothing', [id, sealed]);
}
