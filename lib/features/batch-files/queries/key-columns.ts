import type { Sql } from '@/lib/db/database';

/** The latest first. An empty name stands for a file without a key column. */
export async function readKeyColumns(sql: Sql, workflow: string): Promise<string[]> {
  const rows = await sql.query<{ name: string }>(
    'select name from file_key_column where workflow = $1 order by used_at desc',
    [workflow],
  );
  return rows.map(({ name }) => name);
}

export async function rememberKeyColumn(
  sql: Sql,
  workflow: string,
  name: string,
  usedAt: Date,
): Promise<void> {
  await sql.query(
    `insert into file_key_column as k (workflow, name, used_at) values ($1, $2, $3)
     on conflict (workflow, name) do update set used_at = greatest(k.used_at, excluded.used_at)`,
    [workflow, name, usedAt],
  );
}
