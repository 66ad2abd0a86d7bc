import { readDefinition } from '@/lib/core/definition/read-definition';
import { DEPLOY_WORKFLOW } from '@/lib/core/deploy/plan';
import { Problem } from '@/lib/core/problem';
import { compileWorkflow } from '@/lib/steps/compile-workflow';

/** Throws a Problem whose issues have their line and column. */
export function checkSource(source: string) {
  const { definition, locate } = readDefinition(source);
  try {
    const graph = compileWorkflow(definition, { publishing: true });
    if (graph.name === DEPLOY_WORKFLOW)
      throw Problem.of([{ path: 'name', message: "is Seawall's own workflow" }]);
    return { definition, graph, locate };
  } catch (error) {
    throw error instanceof Problem ? Problem.of(locate(error.issues), error.status) : error;
  }
}
