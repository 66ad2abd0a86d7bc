import type { Sql } from '../database';

/** The input, as JSON, of the run that has each of these keys. A key that no run has is left out. */
export async function readKeyedInputs(
  sql: Sql,
  workflow: string,
  keys: string[],
): Promise<Map<string, string>> {
  const rows = await sql.query<{ key: string; input: string }>(
    `select n.key, r.input from unnest($2::text[]) as n(key),
     lateral (select input from run where workflow = $1 and key = n.key limit 1) r`,
    [workflow, keys],
  );
  return new Map(rows.map(({ key, input }) => [key, input]));
}
