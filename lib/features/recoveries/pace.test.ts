import { expect, test } from 'vitest';
import { atOnce, simulate } from '@/lib/testing/admission-simulation';
import { tokenBucket } from '@/lib/testing/limiters';
import { paceRecovery as paceAt } from './pace';

const paceRecovery = (pace, counts) => paceAt(pace, counts, (pace?.at ?? 0) + 50);

const none = { queued: 2000, issued: 0, cured: 0, relapsed: 0, failed: 0 };

test('it tries a few runs, waits for them, and widens as they succeed', () => {
  const first = paceRecovery(null, none);
  expect(first.issue).toBe(5);
  const waiting = paceRecovery(first.pace, { ...none, issued: 5 });
  expect(waiting.issue).toBe(0);
  expect(paceRecovery(waiting.pace, { ...none, cured: 5 }).issue).toBe(15);
});

test('it tries others when the first were skipped', () => {
  expect(paceRecovery(paceRecovery(null, none).pace, none).issue).toBe(5);
});

test('another failure is no reason to pause', () => {
  expect(paceRecovery(paceRecovery(null, none).pace, { ...none, failed: 5 }).pause).toBe(false);
});

test('a resume does not count the relapses that paused it', () => {
  expect(paceRecovery(null, { ...none, relapsed: 5 })).toMatchObject({ issue: 5, pause: false });
});

test.each([503, 429])('it pauses within 100 sends while the destination still answers %i', (status) => {
  const { paused, sends } = simulate({
    asRecovery: true,
    destination: () => ({ status }),
    runs: atOnce(2000),
  });
  expect(paused).toBe(true);
  expect(sends).toBeLessThanOrEqual(100);
});

test('it pauses when the error comes back mid-way', () => {
  const limiter = tokenBucket(100, 0.1);
  let sendsSince = 0;
  const { paused, succeededAt } = simulate({
    asRecovery: true,
    destination(now) {
      if (now < 4000) return { status: limiter(now) ? 200 : 429 };
      sendsSince += 1;
      return { status: 503 };
    },
    runs: atOnce(2000),
  });
  expect(succeededAt.length).toBeGreaterThan(300);
  expect(paused).toBe(true);
  expect(sendsSince).toBeLessThanOrEqual(100);
});

test('a tenth of hopeless runs does not stop the rest', () => {
  const { paused, red } = simulate({
    asRecovery: true,
    destination: (_, route) => ({ status: route === 'hopeless' ? 500 : 200 }),
    runs: atOnce(2000).map((run, index) => ({ ...run, route: index % 10 ? 'cured' : 'hopeless' })),
  });
  expect({ paused, red }).toEqual({ paused: false, red: 200 });
});
