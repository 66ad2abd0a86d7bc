import { expect, test } from 'vitest';
import { simulateDeployment } from '@/lib/testing/deploy-simulation';
import { estimateStages } from './estimate';
import { DEFAULT_PLAN } from './plan';

test.each([
  [0, {}, null, true, 'Without any, these stages never end'],
  [1 / 7, {}, 2700 * 7 * 86_400, true, '1 run a week, these stages take about 52 years'],
  [1, {}, 2700 * 86_400, true, '1 run a day, these stages take about 7 years'],
  [86_400, {}, 2700, false, '86,400 runs a day, these stages take about 45 minutes'],
  [86_400_000, {}, 240, false, 'about 4 minutes'],
  [0, { stages: [100] }, 0, false, 'at once'],
  [0, { minRunsPerStage: 0 }, 240, false, 'nothing checked'],
])('at %f runs a day, with %j', (runsPerDay, plan, seconds, isSlow, words) => {
  expect(estimateStages({ ...DEFAULT_PLAN, ...plan }, runsPerDay)).toMatchObject({
    seconds,
    isSlow,
    message: expect.stringContaining(words),
  });
});

test('it is near what a simulated deployment takes', () => {
  const good = { failureRate: 0 };
  const { periods } = simulateDeployment({ runsPerSecond: 1, live: good, candidate: good }, 1);
  const share = periods.at(-1).from / 1000 / estimateStages(DEFAULT_PLAN, 86_400).seconds;
  expect(Math.abs(share - 1)).toBeLessThan(0.25);
});
