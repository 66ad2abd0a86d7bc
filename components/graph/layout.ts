import { Graph, layout } from '@dagrejs/dagre';

export const NODE = { width: 148, height: 44 };
const GAP = { column: 36, row: 14 };

/** Dagre's time grows faster than the graph. Past this many vertices plus edges, it would hold up the page. */
const DAGRE_LIMIT = 150;

/** Each vertex with the vertices that it comes after. */
export type Shape = [name: string, after: string[]][];
type Positions = Map<string, { x: number; y: number }>;

function withFewCrossings(shape: Shape): Positions {
  const graph = new Graph().setGraph({ rankdir: 'LR', ranksep: GAP.column, nodesep: GAP.row });
  for (const [name] of shape) graph.setNode(`v:${name}`, { ...NODE });
  for (const [name, after] of shape)
    for (const parent of after) graph.setEdge(`v:${parent}`, `v:${name}`, {});
  layout(graph);
  return new Map(
    shape.map(([name]) => {
      const { x, y } = graph.node(`v:${name}`) as { x: number; y: number };
      return [name, { x, y }];
    }),
  );
}

function inColumnsByDepth(shape: Shape): Positions {
  const parents = new Map(shape);
  const depths = new Map<string, number>();
  function depthOf(name: string): number {
    const known = depths.get(name);
    if (known !== undefined) return known;
    depths.set(name, 0); // Ends a cycle.
    const depth = Math.max(-1, ...(parents.get(name) ?? []).map(depthOf)) + 1;
    depths.set(name, depth);
    return depth;
  }
  const filled: number[] = [];
  return new Map(
    shape.map(([name]) => {
      const column = depthOf(name);
      const row = filled[column] ?? 0;
      filled[column] = row + 1;
      return [name, { x: column * (NODE.width + GAP.column), y: row * (NODE.height + GAP.row) }];
    }),
  );
}

export function positionVertices(shape: Shape): Positions {
  const size = shape.reduce((sum, [, after]) => sum + 1 + after.length, 0);
  return size <= DAGRE_LIMIT ? withFewCrossings(shape) : inColumnsByDepth(shape);
}
