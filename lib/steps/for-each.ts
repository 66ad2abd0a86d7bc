import { z } from 'zod';
import { json } from '@/lib/contracts/route';
import { ExpressionError, type Scope } from '@/lib/core/expression/compiler';
import type { Json } from '@/lib/core/json';
import { LIMITS } from '@/lib/core/limits';
import type { LoopState } from '@/lib/core/run/state';
import type { Decision, StepType } from './step';

const config = z.strictObject({
  items: z.union([z.string(), z.array(json)]),
  workflow: z.string().min(1),
  input: json.optional(),
  concurrency: z.number().int().min(1).max(LIMITS.loopItems).default(1000),
});

/** Keeps one commit, and one turn of the event loop, short. */
const MOST_SPAWNED_AT_ONCE = 500;

function outcomeOf({ failed, started, outcomes }: LoopState): Decision {
  if (failed > 0) {
    const message = `${failed} of ${started} child runs did not succeed`;
    return { type: 'fail', failure: { kind: 'child_failed', effect: 'none', message } };
  }
  return {
    type: 'done',
    output: Array.from({ length: started }, (_, index) => outcomes.get(index)?.output ?? null),
  };
}

/** One failed item does not stop the others: the step fails once every item has had its run. */
export const forEach: StepType<z.infer<typeof config>> = {
  config,
  compile({ items, workflow, input = '{{ item }}', concurrency }, compiler) {
    const evaluateItems = compiler.at('items').value(items);
    const inputFor = compiler.at('input').value(input);
    // The step is asked again whenever a child ends, and the list may be costly to build.
    const lists = new WeakMap<Json & object, Json[]>();

    function listOf(scope: Scope): Json[] {
      const list = lists.get(scope.steps) ?? evaluateItems(scope);
      if (!Array.isArray(list)) throw new ExpressionError('items must be a list');
      if (list.length > LIMITS.loopItems) {
        throw new ExpressionError(`items has ${list.length} entries, and a loop takes at most 10,000`);
      }
      lists.set(scope.steps, list);
      return list;
    }

    return {
      next({ scope, loop }) {
        const list = listOf(scope);
        if (list.length === 0) return { type: 'done', output: [] };
        const started = loop?.started ?? 0;
        const running = started - (loop?.outcomes.size ?? 0);
        const room = Math.min(concurrency - running, list.length - started, MOST_SPAWNED_AT_ONCE);
        if (room <= 0) return loop && running === 0 ? outcomeOf(loop) : { type: 'sleep' };
        const children = list.slice(started, started + room).map((item, offset) => ({
          index: started + offset,
          workflow,
          item,
          input: inputFor({ ...scope, item }),
        }));
        return { type: 'spawn', children };
      },
    };
  },
};
