import type { Sql } from '../database';

export async function readRunVersion(sql: Sql, id: string) {
  const [run] = await sql.query<{ workflow: string; version: number }>(
    'select workflow, version from run where id = $1',
    [id],
  );
  return run;
}
