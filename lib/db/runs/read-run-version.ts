import type { RunStatus } from '@/lib/core/run/status';
import type { Sql } from '../database';

export async function readRunVersion(sql: Sql, id: string) {
  const [run] = await sql.query<{ workflow: string; version: number; status: RunStatus }>(
    'select workflow, version, status from run where id = $1',
    [id],
  );
  return run;
}
