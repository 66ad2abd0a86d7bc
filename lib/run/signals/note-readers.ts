import type { Expression } from '@/lib/core/expression/create-compiler';
import { STEP_TYPES } from '@/lib/steps/step-types';
import type { Graph } from '../graph/graph';

/** False for an `undo`, and for a setting such as an ASSERT's `message`, which most runs never fill in. */
function isAlwaysEvaluated({ vertices }: Graph, { place: [section, vertex, part, setting] }: Expression) {
  if (section === 'output' || part === 'when') return true;
  const type = STEP_TYPES[vertices.get(String(vertex))?.type ?? ''];
  return part === 'config' && !type?.lazySettings?.includes(String(setting));
}

/** Gives each step that waits for a signal its `readers`. */
export function noteSignalReaders(graph: Graph, expressions: Expression[]): void {
  for (const expression of expressions) {
    const read = expression.references.flatMap(({ root, fields }) => (root === 'steps' ? fields[0] : []));
    for (const name of new Set(read)) {
      const vertex = graph.vertices.get(String(name));
      if (vertex?.step.signal && isAlwaysEvaluated(graph, expression))
        (vertex.readers ??= []).push(expression);
    }
  }
}
