import { stringifyJson, type Json } from '@/lib/core/json';
import type { Database, Sql } from '@/lib/db/database';

export const selectVersions = ({ prisma }: Database, workflow: string, take: number, before?: number) =>
  prisma.workflowVersion.findMany({
    where: { workflow, version: { lt: before } },
    select: { version: true, publishedBy: true, publishedAt: true, rolledBack: true },
    orderBy: { version: 'desc' },
    take,
  });

export const selectVersion = ({ prisma }: Database, workflow: string, version: number) =>
  prisma.workflowVersion.findUnique({
    where: { workflow_version: { workflow, version } },
    omit: { workflow: true },
  });

export async function selectPublisher(sql: Sql, workflow: string, version: number): Promise<string> {
  const [row] = await sql.query<{ publisher: string }>(
    'select published_by as publisher from workflow_version where workflow = $1 and version = $2',
    [workflow, version],
  );
  return row!.publisher;
}

export async function findVersionLike(
  sql: Sql,
  workflow: string,
  definition: Json,
): Promise<number | undefined> {
  const [row] = await sql.query<{ version: number }>(
    'select version from workflow_version where workflow = $1 and definition = $2',
    [workflow, stringifyJson(definition)],
  );
  return row?.version;
}
