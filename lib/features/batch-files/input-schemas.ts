import { parseJson, stringifyJson, type Json, type JsonObject } from '@/lib/core/json';
import { MIB } from '@/lib/core/limits';
import { SizedCache } from '@/lib/core/sized-cache';
import type { Sql } from '@/lib/db/database';

const MOST_CACHED_BYTES = 4 * MIB;
const ENTRY_BYTES = 1024;
/** A definition may be over 1 MiB. */
const VERSIONS_PER_PAGE = 50;

/** By database and workflow. Versions never change, so only the new ones are read. */
const histories = new WeakMap<Sql, SizedCache<{ version: number; schemas: Map<string, Json> }>>();

/**
 * The distinct input schemas of a workflow's versions, oldest first, with null for none. SQL cannot pick them out,
 * because PostgreSQL's JSON operators fail on a definition that holds `\u0000`.
 */
export async function inputSchemasOf(sql: Sql, workflow: string): Promise<Json[]> {
  if (!histories.has(sql)) histories.set(sql, new SizedCache(MOST_CACHED_BYTES));
  const workflows = histories.get(sql)!;
  const history = workflows.get(workflow) ?? { version: 0, schemas: new Map<string, Json>() };
  const readNextPage = () =>
    sql.prisma.workflowVersion.findMany({
      where: { workflow, version: { gt: history.version } },
      select: { version: true, definition: true },
      orderBy: { version: 'asc' },
      take: VERSIONS_PER_PAGE,
    });
  for (let page; (page = await readNextPage()).length;) {
    for (const { version, definition } of page) {
      const { inputSchema = null } = parseJson(definition) as JsonObject;
      history.schemas.set(stringifyJson(inputSchema), inputSchema);
      history.version = Math.max(history.version, version);
    }
  }
  const bytes = [...history.schemas.keys()].reduce((sum, text) => sum + text.length, ENTRY_BYTES);
  if (bytes <= MOST_CACHED_BYTES) workflows.set(workflow, history, bytes);
  else workflows.delete(workflow);
  return [...history.schemas.values()];
}
