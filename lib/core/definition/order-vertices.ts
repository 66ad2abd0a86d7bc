import type { Compiler } from '../expression/compiler';

export interface VertexOrder {
  /** Each vertex after its ancestors, and otherwise as written. */
  names: string[];
  isAncestor(ancestor: string, vertex: string): boolean;
}

/** `edges` holds each vertex's `after`; `place` stands at `vertices`. Refuses cycles and unknown names. */
export function orderVertices(edges: Map<string, string[]>, place: Compiler): VertexOrder {
  const bits = new Map([...edges.keys()].map((name, index) => [name, 1n << BigInt(index)]));
  const ancestors = new Map<string, bigint>();
  const trail = new Set<string>();

  function visit(name: string): bigint {
    let found = ancestors.get(name);
    if (found !== undefined) return found;
    found = 0n;
    trail.add(name);
    for (const [index, parent] of (edges.get(name) ?? []).entries()) {
      const bit = bits.get(parent);
      if (bit === undefined) place.at(name, 'after', index).refuse(`there is no vertex named "${parent}"`);
      else if (trail.has(parent)) {
        const cycle = [...trail].slice([...trail].indexOf(parent));
        place.at(name, 'after', index).refuse(`makes a cycle: ${[name, ...cycle].join(' after ')}`);
        found |= bit;
      } else found |= bit | visit(parent);
    }
    trail.delete(name);
    ancestors.set(name, found);
    return found;
  }

  for (const name of edges.keys()) visit(name);
  return {
    names: [...ancestors.keys()],
    isAncestor: (ancestor, vertex) => ((ancestors.get(vertex) ?? 0n) & (bits.get(ancestor) ?? 0n)) !== 0n,
  };
}
