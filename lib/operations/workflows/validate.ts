import type { Validation } from '@/lib/contracts/workflows';
import { outlineOf } from '@/lib/core/definition/outline';
import { readDefinition } from '@/lib/core/definition/read-definition';
import type { Json } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import { selectWorkflow } from '@/lib/db/workflows/workflows';
import type { Context } from '../context';
import { refuseEndlessLoops } from './check-loops';
import { checkSource } from './check-source';

function readDraft(source: string): Json {
  try {
    return readDefinition(source).definition;
  } catch {
    return null;
  }
}

export async function validateWorkflow(context: Context, source: string): Promise<Validation> {
  try {
    const { definition, graph, locate } = checkSource(source);
    await refuseEndlessLoops(context, graph, locate);
    const latestVersion = (await selectWorkflow(context.db, graph.name))?.latestVersion ?? null;
    return { valid: true, issues: [], latestVersion, ...outlineOf(definition) };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { valid: false, issues: error.issues, latestVersion: null, ...outlineOf(readDraft(source)) };
  }
}
