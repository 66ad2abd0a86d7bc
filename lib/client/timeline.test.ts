import { expect, test } from 'vitest';
import { spansOf, timeScale } from './timeline';

const at = (ms) => new Date(ms).toISOString();

test('a step is its admission waits, sends and backoffs, and none runs past now', () => {
  const attempts = [
    { sent: true, waitedMs: 50, startedAt: at(100), endedAt: at(120), retryAt: at(1120), error: {} },
    { sent: false, waitedMs: 0, startedAt: at(1120), endedAt: at(1120), retryAt: at(3120), error: {} },
  ];
  expect(spansOf({ status: 'RUNNING', attempts }, 2000).sort((a, b) => a.to - b.to)).toEqual([
    { kind: 'admission', from: 50, to: 100 },
    { kind: 'failed', from: 100, to: 120 },
    { kind: 'backoff', from: 120, to: 1120 },
    { kind: 'held', from: 1120, to: 1120 },
    { kind: 'backoff', from: 1120, to: 2000 },
  ]);
});

test('a Retry hours later leaves most of the width to the sends', () => {
  const morning = 8 * 3_600_000;
  const { place, breaks } = timeScale([
    { from: 0, to: 7000 },
    { from: morning, to: morning + 1000 },
  ]);
  expect(breaks).toEqual([{ from: 7000, to: morning }]);
  expect([place(0), place(morning + 1000)]).toEqual([0, 1]);
  expect(place(7000)).toBeGreaterThan(0.8);
  expect(place(morning)).toBeGreaterThan(place(7000));
});
