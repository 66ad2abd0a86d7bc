import type { Json, JsonObject } from '@/lib/core/json';
import { CONCURRENCY, levelVertices, randomPlan } from '../tree/workflows';
import type { Dice } from './dice';

// The checks rely on a few habits. A call's path is its vertex's name, with `undo-` in front for an undo. Its body is
// its run's id. A loop is named `each`. A WAIT passes its signal's `by` to the next call's query.

export const WAIT_SECONDS = 2;
export const DELAY_SECONDS = 1;
/** The workflow that operators deploy again and again. */
export const DEPLOYED = 'payment';

export interface Shape {
  /** The workflow that operators start. */
  name: string;
  /** How often they do. */
  weight: number;
  /** The vertices of this workflow and of others that it needs, those first. */
  workflows: Record<string, JsonObject>;
  input(dice: Dice): Json;
}

const post = (host: string, name: string, query: JsonObject) => ({
  url: `http://${host}.test/${name}`,
  method: 'POST',
  text: '{{ run.id }}',
  timeoutMs: 3000,
  query,
});
const keyed = (host: string, name: string, query = {}) => ({ ...post(host, name, query), idempotent: true });
const unrepeatable = (host: string, name: string, query = {}) =>
  post(host, name, { ...query, ignoresKeys: 1 });
const gateway = (config: JsonObject, vertex: JsonObject = {}) => ({ type: 'GATEWAY', config, ...vertex });

export function paymentVertices(version: number): JsonObject {
  const query = { version };
  return {
    reserve: gateway(keyed('stock', 'reserve', query), { undo: keyed('stock', 'undo-reserve', query) }),
    charge: gateway(unrepeatable('cards', 'charge', query), {
      after: ['reserve'],
      undo: unrepeatable('cards', 'undo-charge', query),
    }),
    book: gateway(keyed('stock', 'book', query), { after: ['charge'] }),
    receipt: gateway(unrepeatable('mail', 'receipt', query), { after: ['charge'] }),
  };
}

const treeLevels = [...Array(CONCURRENCY.length + 1).keys()].toReversed().map((depth) => {
  const vertices = levelVertices((name) => keyed('trees', name), depth, `tree-${depth + 1}`);
  return [`tree-${depth}`, vertices] as const;
});

export const SHAPES: Shape[] = [
  { name: DEPLOYED, weight: 5, workflows: { [DEPLOYED]: paymentVertices(1) }, input: () => ({}) },
  {
    name: 'approval',
    weight: 3,
    workflows: {
      approval: {
        ask: gateway(keyed('mail', 'ask')),
        decision: {
          type: 'WAIT',
          after: ['ask'],
          config: { signal: 'decision', timeoutSeconds: WAIT_SECONDS, onTimeout: { by: 'timeout' } },
        },
        pause: { type: 'DELAY', after: ['decision'], config: { seconds: DELAY_SECONDS } },
        pay: gateway(unrepeatable('cards', 'pay', { by: '{{ steps.decision.by }}' }), { after: ['pause'] }),
      },
    },
    input: () => ({}),
  },
  {
    name: 'payroll',
    weight: 1,
    workflows: {
      payroll: {
        each: { type: 'FOR_EACH', config: { items: '{{ input.rows }}', workflow: DEPLOYED, concurrency: 2 } },
        report: gateway(unrepeatable('mail', 'report'), { after: ['each'] }),
      },
    },
    input: (dice) => ({ rows: Array.from({ length: dice.between(1, 4) }, () => ({})) }),
  },
  {
    name: 'tree-0',
    weight: 1,
    workflows: Object.fromEntries(treeLevels),
    input: (dice) => randomPlan(dice.random),
  },
];
