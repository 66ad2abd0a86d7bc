import { DEPLOY_WORKFLOW } from '@/lib/core/deploy/plan';
import type { JsonObject } from '@/lib/core/json';

/** The system workflow for one list of stages: a vertex for each, and one for each way to end. */
export function deployDefinition(stages: number[]): JsonObject {
  const names = stages.map((percent) => `at_${percent}_percent`);
  const lastReached = names.reduce(
    (earlier, name) => `has(steps.${name}) ? steps.${name} : (${earlier})`,
    'input',
  );

  const stageVertex = (name: string, stage: number): [string, JsonObject] => {
    const before = names[stage - 1];
    const order = before && { after: [before], when: `steps.${before}.status == 'PASSED'` };
    return [name, { type: 'DEPLOY_STAGE', ...order, config: { stage } }];
  };
  const ending = (status: string) => ({
    type: 'TRANSFORM',
    // The first stage is never skipped, and the last ends or is skipped after all the others.
    after: names.filter((_, index) => index === 0 || index === names.length - 1),
    when: `(${lastReached}).status == '${status}'`,
    config: { value: `{{ (${lastReached}).reason }}` },
  });

  return {
    name: DEPLOY_WORKFLOW,
    vertices: {
      ...Object.fromEntries(names.map(stageVertex)),
      promoted: ending('PROMOTED'),
      rolled_back: ending('ROLLED_BACK'),
    },
    output: `{{ ${lastReached} }}`,
  };
}
