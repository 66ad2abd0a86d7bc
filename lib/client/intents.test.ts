import { expect, test } from 'vitest';
import { Problem } from '@/lib/core/problem';
import { Intents } from './intents';

/** Makes each press in turn, answered with its status, and numbers the keys that they carried. */
async function keysOf(...presses: [request: string, status: number][]) {
  const intents = new Intents();
  const keys = [];
  for (const [request, status] of presses) {
    const send = async (key) => {
      keys.push(key);
      if (status !== 200) throw new Problem(status, '');
    };
    await intents.carryOut(request, send).catch(() => {});
  }
  return keys.map((key) => [...new Set(keys)].indexOf(key)).join('');
}

test('a key lasts until Seawall has said how its request ended', async () => {
  expect(await keysOf(['a', 0], ['a', 503], ['a', 401], ['a', 200], ['a', 200])).toBe('00001');
  expect(await keysOf(['a', 0], ['a', 502], ['a', 200])).toBe('001');
});

test('an edit that is refused and taken back is the same intent', async () => {
  expect(await keysOf(['a', 0], ['b', 400], ['a', 200])).toBe('010');
});

test('a pause after a resume is a new intent, although the answer to the first pause was lost', async () => {
  expect(await keysOf(['pause', 0], ['resume', 200], ['pause', 200])).toBe('012');
});

test('a double press sends one request, and both presses get its answer', async () => {
  const intents = new Intents();
  let sends = 0;
  const press = () => intents.carryOut('a', async () => ++sends);
  expect(await Promise.all([press(), press()])).toEqual([1, 1]);
});
