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
 * Returns the time from which every new run follows this split. No run of any workflow starts until the
 * transaction ends, so do little after this.
 */
export async function writeRouting(
  sql: Sql,
  name: string,
  { liveVersion, candidate }: Split,
): Promise<number> {
  await sql.prisma.workflow.updateMany({
    where: { name },
    data: {
      liveVersion,
      candidateVersion: candidate?.version ?? null,
      candidatePercent: candidate?.percent ?? 0,
    },
  });
  return readClock(sql);
}

export const markRolledBack = (sql: Sql, workflow: string, version: number, rolledBack: boolean) =>
  sql.prisma.workflowVersion.updateMany({ where: { workflow, version }, data: { rolledBack } });
