import { MIB } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import type { NewRun } from '@/lib/db/engine/insert-runs';
import type { Catalog } from '@/lib/operations/catalog';
import { routeRun } from '@/lib/operations/runs/route-run';
import type { ChildRequest } from '@/lib/steps/step';

/** Stops a workflow that loops over itself. */
const DEEPEST_LOOP = 5;
const MOST_BYTES_AT_ONCE = 8 * MIB;

/** Routes the first of `children`, as many as suit one commit. Throws a Problem if the very first is refused. */
export async function routeChildren(
  catalog: Catalog,
  parent: { id: string; vertex: string; depth: number; traceId: string },
  children: ChildRequest[],
): Promise<NewRun[]> {
  const depth = parent.depth + 1;
  if (depth > DEEPEST_LOOP) throw new Problem(400, `Loops may be nested at most ${DEEPEST_LOOP} deep`);
  const { id: parentId, vertex: parentVertex, traceId } = parent;
  const routed: NewRun[] = [];
  let bytes = 0;
  for (const { index, workflow, input, item } of children) {
    const links = { parentId, parentVertex, itemIndex: index, depth, traceId };
    try {
      const run = await routeRun(catalog, { workflow, input, item, links, trigger: 'loop' }, [
        'items',
        index,
        'input',
      ]);
      routed.push(run);
      bytes += run.inputText.length + (run.itemText?.length ?? 0);
    } catch (error) {
      if (routed.length === 0) throw error;
      break;
    }
    if (bytes > MOST_BYTES_AT_ONCE) break;
  }
  return routed;
}
