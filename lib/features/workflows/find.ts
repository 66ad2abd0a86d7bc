import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { selectWorkflow, type StoredWorkflow } from './queries/workflows';

export async function findWorkflow(sql: Sql, name: string): Promise<StoredWorkflow> {
  const found = await selectWorkflow(sql, name);
  if (!found) throw new Problem(404, `There is no workflow named "${name}"`);
  return found;
}
