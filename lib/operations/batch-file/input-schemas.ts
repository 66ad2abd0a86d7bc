import { parseJson, stringifyJson, type Json, type JsonObject } from '@/lib/core/json';
import type { Sql } from '@/lib/db/database';
import { readLaterDefinitions } from '@/lib/db/workflows/later-definitions';

/** By database and workflow. Versions never change, so each is read once. */
const histories = new WeakMap<Sql, Map<string, { version: number; schemas: Map<string, Json> }>>();

/**
 * The distinct input schemas of a workflow's versions, oldest first, with null for none. SQL cannot pick them out,
 * because PostgreSQL's JSON operators fail on a definition that holds `\u0000`.
 */
export async function inputSchemasOf(sql: Sql, workflow: string): Promise<Json[]> {
  if (!histories.has(sql)) histories.set(sql, new Map());
  const workflows = histories.get(sql)!;
  const history = workflows.get(workflow) ?? { version: 0, schemas: new Map<string, Json>() };
  workflows.set(workflow, history);
  for (let page; (page = await readLaterDefinitions(sql, workflow, history.version)).length;) {
    for (const { version, definition } of page) {
      const { inputSchema = null } = parseJson(definition) as JsonObject;
      history.schemas.set(stringifyJson(inputSchema), inputSchema);
      history.version = Math.max(history.version, version);
    }
  }
  return [...history.schemas.values()];
}
