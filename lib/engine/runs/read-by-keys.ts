import type { Sql } from '@/lib/db/database';

export async function selectByKeys<Row>(sql: Sql, workflow: string, keys: string[], columns: string) {
  return sql.query<Row & { key: string }>(
    `select n.key, r.* from unnest($2::text[]) as n(key),
     lateral (select ${columns} from run where workflow = $1 and key = n.key limit 1) r`,
    [workflow, keys],
  );
}

/** The id of the run that has each of these keys. A key that no run has is left out. */
export async function readIdsByKeys(
  sql: Sql,
  workflow: string,
  keys: string[],
): Promise<Map<string, string>> {
  const rows = await selectByKeys<{ id: string }>(sql, workflow, keys, 'id');
  return new Map(rows.map(({ key, id }) => [key, id]));
}
