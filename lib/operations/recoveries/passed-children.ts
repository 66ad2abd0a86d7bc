import { compileTemplate } from '@/lib/core/expression/create-compiler';
import { groupBy } from '@/lib/core/group-by';
import { type JsonObject, stringifyJson } from '@/lib/core/json';
import { applyEvent } from '@/lib/core/run/apply-event';
import { scopeOf } from '@/lib/core/run/facts';
import { emptyRunState } from '@/lib/core/run/state';
import type { Sql } from '@/lib/db/database';
import { factsOf, loadRuns, parseJournal, type StoredRun } from '@/lib/db/engine/load-runs';
import { readPassedChildren, retireRuns } from '@/lib/db/recoveries/items';
import type { Job } from '@/lib/db/recoveries/jobs';

function canFill(fill: ReturnType<typeof compileTemplate>, run: StoredRun, vars: JsonObject): boolean {
  const state = emptyRunState();
  for (const event of parseJournal(run.journal).flat()) applyEvent(state, event);
  try {
    fill(scopeOf(factsOf(run), state.outputs, vars));
    return true;
  } catch {
    return false;
  }
}

/**
 * Ends the unfinished children of the loops that a `continue` goes past. A run for which the output cannot be
 * filled keeps its children: the engine will fail it again, and say why.
 */
export async function retirePassedChildren(
  sql: Sql,
  { id, request: { vertex, output = null } }: Job,
  ids: string[],
  vars: JsonObject,
): Promise<void> {
  const found = await readPassedChildren(sql, id, ids, vertex);
  if (!stringifyJson(output).includes('{{'))
    return retireRuns(
      sql,
      found.map((child) => child.id),
    );
  const fill = compileTemplate(output, 'output');
  const passed: string[] = [];
  const byParent = groupBy(found, ({ parentId }) => parentId);
  // One at a time, since a loop's journal can be large.
  for (const [parentId, children] of byParent) {
    const [parent] = await loadRuns(sql, [parentId]);
    if (parent && canFill(fill, parent, vars)) passed.push(...children.map((child) => child.id));
  }
  await retireRuns(sql, passed);
}
