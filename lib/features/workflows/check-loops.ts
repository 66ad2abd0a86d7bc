import { type Issue, Problem } from '@/lib/core/problem';
import type { Context } from '@/lib/features/context';
import type { Graph } from '@/lib/run/graph/graph';
import { findEndlessLoops } from './endless-loops';

async function routedGraphs({ catalog }: Context, workflow: string): Promise<Graph[]> {
  try {
    const { liveVersion, candidateVersion } = await catalog.routing(workflow);
    const versions = candidateVersion === null ? [liveVersion] : [liveVersion, candidateVersion];
    return await Promise.all(versions.map((version) => catalog.graph(workflow, version)));
  } catch (error) {
    // A loop may name a workflow that is published later.
    if (error instanceof Problem) return [];
    throw error;
  }
}

/** Throws a Problem if this version, with the others that get runs now, would always loop over itself. */
export async function refuseEndlessLoops(
  context: Context,
  graph: Graph,
  locate = async (issues: Issue[]) => issues,
): Promise<void> {
  if (![...graph.vertices.values()].some(({ step }) => step.children)) return;
  // Another server may have changed the routing a moment ago.
  await context.catalog.refresh();
  const issues = await findEndlessLoops(graph, (workflow) => routedGraphs(context, workflow));
  if (issues.length > 0) throw Problem.of(await locate(issues));
}
