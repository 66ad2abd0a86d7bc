import type { Sql } from '../database';

/** The id, or the input as JSON, of the run that has each of these keys. A key that no run has is left out. */
export async function readByKeys(
  sql: Sql,
  workflow: string,
  keys: string[],
  column: 'id' | 'input',
): Promise<Map<string, string>> {
  const rows = await sql.query<{ key: string; value: string }>(
    `select n.key, r.${column} as value from unnest($2::text[]) as n(key),
     lateral (select ${column} from run where workflow = $1 and key = n.key limit 1) r`,
    [workflow, keys],
  );
  return new Map(rows.map(({ key, value }) => [key, value]));
}
