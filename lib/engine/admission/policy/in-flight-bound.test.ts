import { expect, test } from 'vitest';
import { InFlightBound } from './in-flight-bound';

/** Where the bound settles when it is always used up and every answer is far from its timeout. */
function settledSize({ commitMs, callMs, threadIsSaturated }) {
  const bound = new InFlightBound();
  for (let sequence = 1; sequence <= 10_000; sequence++) {
    bound.onTiming(commitMs, callMs, threadIsSaturated);
    bound.onAnswer({ sequence, load: bound.size }, 0);
  }
  return bound.size;
}

test.each([
  ['a quick destination on a saturated thread', { commitMs: 10, callMs: 5, threadIsSaturated: true }, 192],
  ['a slower one beside it', { commitMs: 50, callMs: 150, threadIsSaturated: true }, 512],
  ['a quick destination and a slow disk', { commitMs: 25, callMs: 5, threadIsSaturated: false }, 512],
  [
    'a slow destination, however busy the thread',
    { commitMs: 10, callMs: 500, threadIsSaturated: true },
    2000,
  ],
])('%s', (_, timing, size) => {
  expect(Math.abs(settledSize(timing) - size)).toBeLessThanOrEqual(2);
});
