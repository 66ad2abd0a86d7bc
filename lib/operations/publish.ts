import { readDefinition } from '@/lib/core/definition/read-definition';
import { DEPLOY_WORKFLOW } from '@/lib/core/deploy/plan';
import { Problem } from '@/lib/core/problem';
import { recordAudit } from '@/lib/db/audit';
import { storeVersion } from '@/lib/db/workflows/store-version';
import { compileWorkflow } from '@/lib/steps/compile-workflow';
import type { Context } from './context';

/** Throws a Problem whose issues have their line and column. */
export function checkSource(source: string) {
  const { definition, locate } = readDefinition(source);
  try {
    const graph = compileWorkflow(definition);
    if (graph.name === DEPLOY_WORKFLOW)
      throw Problem.of([{ path: 'name', message: "is Seawall's own workflow" }]);
    return { definition, graph };
  } catch (error) {
    throw error instanceof Problem ? Problem.of(locate(error.issues), error.status) : error;
  }
}

export async function publishWorkflow({ db, catalog }: Context, source: string, actor: string) {
  const { definition, graph } = checkSource(source);
  const { name } = graph;
  const version = await db.transaction(async (sql) => {
    const stored = await storeVersion(sql, { name, definition, source, actor });
    await recordAudit(sql, { actor, action: 'workflow.publish', subject: name, detail: { version: stored } });
    return stored;
  });
  await catalog.refresh();
  return { name, version };
}
