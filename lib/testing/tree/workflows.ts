import type { JsonObject } from '@/lib/core/json';
import type { ApiClient } from '../api-client';
import { call, publish } from '../runs';

/** The `concurrency` of the loop at each depth. The fourth and deepest level has no loop. */
export const CONCURRENCY = [2, 1, 1000];

/** A run's input. It waits for a signal before its `side` call, or before its payout, if it says so. */
export type Plan = { children: Plan[]; side: boolean; holds: boolean };

export function randomPlan(random: () => number, depth = 0): Plan {
  const isLeaf = depth === CONCURRENCY.length || (depth > 0 && random() < 0.35);
  const length = isLeaf ? 0 : 1 + Math.floor(random() ** 2 * (depth === 1 ? 4 : 3));
  return {
    children: Array.from({ length }, () => randomPlan(random, depth + 1)),
    side: !isLeaf && random() < 0.35,
    holds: random() < 0.25,
  };
}

/** The vertices of one level: each run charges, loops over its children beside a second branch, and pays out. */
export function levelVertices(write: (name: string) => JsonObject, depth: number, below: string): JsonObject {
  const step = (name: string, vertex: JsonObject) => call('', write(name), vertex);
  const wait = (signal: string, when: string, after: string) => ({
    type: 'WAIT',
    config: { signal },
    when,
    after: [after],
  });
  const concurrency = CONCURRENCY[depth];
  const each: JsonObject = concurrency
    ? { type: 'FOR_EACH', config: { items: '{{ input.children }}', workflow: below, concurrency } }
    : { type: 'TRANSFORM', config: { value: null } };
  return {
    charge: step('charge', { undo: write('undo-charge') }),
    each: { ...each, after: ['charge'] },
    gate: wait('side', 'input.side', 'charge'),
    side: step('side', { after: ['gate'] }),
    hold: wait('hold', 'input.holds', 'each'),
    payout: step('payout', { after: ['each', 'hold'], undo: write('undo-payout') }),
  };
}

/** Gives the root's workflow. */
export async function publishLevels(api: ApiClient, url: string): Promise<string> {
  const write = (name: string) => ({
    url: `${url}/${name}`,
    method: 'POST',
    text: '{{ run.id }}',
    idempotent: true,
  });
  let below = '';
  for (let depth = CONCURRENCY.length; depth >= 0; depth--) {
    below = await publish(api, levelVertices(write, depth, below));
  }
  return below;
}
