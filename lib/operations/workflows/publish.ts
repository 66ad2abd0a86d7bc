import { recordAudit } from '@/lib/db/audit';
import { storeVersion } from '@/lib/db/workflows/store-version';
import type { Context } from '../context';
import { checkSource } from './check-source';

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
