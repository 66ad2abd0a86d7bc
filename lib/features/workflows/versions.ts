import type { WorkflowVersion } from '@/lib/contracts/workflows';
import { outlineOf } from '@/lib/core/definition/outline';
import { parseJson } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { Context } from '@/lib/features/context';
import { withIsoTimes } from '@/lib/features/iso-times';
import { pageOf } from '@/lib/features/page-of';
import { findWorkflow } from './queries';

export async function listVersions({ db }: Context, name: string, page: { limit: number; cursor?: number }) {
  await findWorkflow(db, name);
  const rows = await db.prisma.workflowVersion.findMany({
    where: { workflow: name, version: { lt: page.cursor } },
    select: { version: true, publishedBy: true, publishedAt: true, rolledBack: true },
    orderBy: { version: 'desc' },
    take: page.limit + 1,
  });
  return pageOf(rows.map(withIsoTimes), page.limit, ({ version }) => String(version));
}

export async function getVersion({ db }: Context, name: string, version: number): Promise<WorkflowVersion> {
  const row = await db.prisma.workflowVersion.findFirst({
    where: { workflow: name, version },
    omit: { workflow: true },
  });
  if (!row) throw new Problem(404, `There is no version ${version} of a workflow named "${name}"`);
  const definition = parseJson(row.definition);
  return { ...withIsoTimes(row), definition, vertices: outlineOf(definition).vertices };
}
