import type { Graph } from '@/lib/steps/graph';
import type { Catalog } from '../catalog';

export async function liveGraph(catalog: Catalog, workflow: string): Promise<Graph> {
  return catalog.graph(workflow, (await catalog.routing(workflow)).liveVersion);
}
