import type { Sql } from '@/lib/db/database';

interface Split {
  liveVersion: number;
  candidate?: { version: number; percent: number };
}

export async function readClock(sql: Sql): Promise<number> {
  const [row] = await sql.query<{ now: number }>(
    'select floor(extract(epoch from clock_timestamp()) * 1000) as now',
  );
  return row!.now;
}

/**
 * Answers with the time from which every run follows it. No run of any workflow starts until the transaction
 * ends, so do little after this.
 */
export async function writeRouting(
  sql: Sql,
  workflow: string,
  { liveVersion, candidate }: Split,
): Promise<number> {
  await sql.query(
    'update workflow set live_version = $2, candidate_version = $3, candidate_percent = $4 where name = $1',
    [workflow, liveVersion, candidate?.version, candidate?.percent ?? 0],
  );
  return readClock(sql);
}

export async function markRolledBack(sql: Sql, workflow: string, version: number, rolledBack: boolean) {
  await sql.query('update workflow_version set rolled_back = $3 where workflow = $1 and version = $2', [
    workflow,
    version,
    rolledBack,
  ]);
}
