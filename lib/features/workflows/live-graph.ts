import type { Catalog } from '@/lib/engine/catalog/catalog';
import type { Graph } from '@/lib/run/graph/graph';

export async function liveGraph(catalog: Catalog, workflow: string): Promise<Graph> {
  return catalog.graph(workflow, (await catalog.routing(workflow)).liveVersion);
}
