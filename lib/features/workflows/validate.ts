import type { Validation } from '@/lib/contracts/workflows';
import { outlineOf } from '@/lib/core/definition/outline';
import type { Json } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { Context } from '@/lib/features/context';
import { refuseEndlessLoops } from './check-loops';
import { checkSource, readSource } from './check-source';
import { selectWorkflow } from './queries';

async function readDraft(source: string): Promise<Json> {
  try {
    return (await readSource(source)).definition;
  } catch {
    return null;
  }
}

export async function validateWorkflow(context: Context, source: string): Promise<Validation> {
  try {
    const { definition, graph, locate } = await checkSource(source);
    await refuseEndlessLoops(context, graph, locate);
    const latestVersion = (await selectWorkflow(context.db, graph.name))?.latestVersion ?? null;
    return { valid: true, issues: [], latestVersion, ...outlineOf(definition) };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { valid: false, issues: error.issues, latestVersion: null, ...outlineOf(await readDraft(source)) };
  }
}
