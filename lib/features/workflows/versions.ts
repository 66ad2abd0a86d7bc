import type { WorkflowVersion } from '@/lib/contracts/workflows';
import { outlineOf } from '@/lib/core/definition/outline';
import { parseJson } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { Context } from '@/lib/features/context';
import { pageOf } from '@/lib/features/page-of';
import { findWorkflow } from './find';
import { selectVersion, selectVersions } from './queries/versions';

export async function listVersions({ db }: Context, name: string, page: { limit: number; cursor?: number }) {
  await findWorkflow(db, name);
  const rows = await selectVersions(db, name, page.limit + 1, page.cursor);
  const versions = rows.map((row) => ({ ...row, publishedAt: row.publishedAt.toISOString() }));
  return pageOf(versions, page.limit, ({ version }) => String(version));
}

export async function getVersion({ db }: Context, name: string, version: number): Promise<WorkflowVersion> {
  const row = await selectVersion(db, name, version);
  if (!row) throw new Problem(404, `There is no version ${version} of a workflow named "${name}"`);
  const definition = parseJson(row.definition);
  return {
    ...row,
    publishedAt: row.publishedAt.toISOString(),
    definition,
    vertices: outlineOf(definition).vertices,
  };
}
