import { expect, test } from 'vitest';
import { playChaos } from '@/lib/testing/chaos';

test('three workers lose nothing and repeat nothing under one fault of each kind', async () => {
  const result = await playChaos({ seed: 1, runs: 1000, faults: 6 });
  expect(result).toMatchObject({
    acknowledged: 1000,
    lost: 0,
    stuck: 0,
    chargedTwice: 0,
    succeededUncharged: 0,
    noticesUnderTwoKeys: 0,
    staleWrites: 0,
  });
  expect(result.lostLeases).toBeGreaterThan(0);
  expect(result.succeeded).toBeGreaterThan(result.redAsUnknown);
}, 180_000);
