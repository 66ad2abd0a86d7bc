import { describe, expect, test } from 'vitest';
import {
  atOnce,
  keyed,
  resultOf,
  simulate,
  steadily,
  type SimulatedDestination,
} from '@/lib/testing/admission-simulation';
import { fixedWindow, tokenBucket, workerPool, type Limiter } from '@/lib/testing/limiters';
import { AdmissionController } from './controller';

const limited =
  (limiter: Limiter, status = 429, retryAfterMs?: number): SimulatedDestination =>
  (now) =>
    limiter(now) ? { status: 200 } : { status, retryAfterMs };
const healthy: SimulatedDestination = () => ({ status: 200 });
const between = (times: number[], from: number, to: number) =>
  times.filter((time) => time >= from && time < to).length;

describe.each([
  { seed: 1, commitMs: 2 },
  { seed: 2, commitMs: 30 },
])('with commits of up to $commitMs ms', (world) => {
  test('a bulk Retry finds a limit of 200/s, also when its next step shares the origin', () => {
    for (const then of [undefined, 'receipt']) {
      const charge = limited(tokenBucket(200, 0.1));
      const { red, sends, endedAt } = simulate({
        ...world,
        asRecovery: true,
        destination: (now, route, random) =>
          route === 'main' ? charge(now, route, random) : { status: 200 },
        runs: atOnce(2000).map((run) => ({ ...run, then })),
      });
      expect(red).toBe(0);
      expect(sends - (then ? 2000 : 0)).toBeLessThanOrEqual(2000 * 1.05);
      expect(endedAt).toBeLessThanOrEqual(10_000 * 1.25);
    }
  });

  test.each(
    [20, 200, 1000].flatMap((rate) => [
      { rate, name: 'token bucket', destination: () => limited(tokenBucket(rate, 0.1)) },
      { rate, name: 'deep bucket', destination: () => limited(tokenBucket(rate, 2)) },
      { rate, name: 'bucket with Retry-After', destination: () => limited(tokenBucket(rate, 1), 429, 1000) },
      { rate, name: 'bucket with a bare 503', destination: () => limited(tokenBucket(rate, 0.1), 503) },
      { rate, name: 'fixed window', destination: () => limited(fixedWindow(rate)) },
      { rate, name: 'window with Retry-After', destination: () => limited(fixedWindow(rate), 429, 1000) },
    ]),
  )('it finds a $name of $rate/s', ({ rate, destination }) => {
    const runs = atOnce(rate * 15);
    const { red, sends, endedAt } = simulate({
      ...world,
      asRecovery: true,
      destination: destination(),
      runs,
    });
    expect(red).toBe(0);
    expect(sends / runs.length).toBeLessThanOrEqual(1.15);
    expect(endedAt).toBeLessThanOrEqual(15_000 * 1.5);
  });

  test('it spreads out sends for a limiter that allows no burst', () => {
    const { red, endedAt } = simulate({
      ...world,
      destination: limited(tokenBucket(100, 0), 503),
      runs: atOnce(1500),
    });
    expect(red).toBe(0);
    expect(endedAt).toBeLessThanOrEqual(15_000 * 1.5);
  });

  test('it follows a limit down to a quarter and back', () => {
    const destination = limited(tokenBucket((now) => (now > 5000 && now < 15_000 ? 50 : 200), 0.1));
    const { red, succeededAt } = simulate({ ...world, destination, runs: atOnce(6000) });
    expect(red).toBe(0);
    expect(between(succeededAt, 25_000, 30_000) / 5).toBeGreaterThanOrEqual(160);
  });

  test.each([2, 200])('an outage that answers in %i ms turns runs red at about one send each', (afterMs) => {
    const report = simulate({ ...world, destination: () => ({ status: 503, afterMs }), runs: atOnce(2000) });
    expect(report.red).toBe(2000);
    expect(report.endedAt).toBeLessThan(20_000);
    expect(report.sends / 2000).toBeLessThanOrEqual(1.25);
    expect(report.controller.isDown).toBe(true);
  });

  test.each([500, 3000])('a blip of %i ms makes no red run and leaves no backlog', (lengthMs) => {
    const { red, endedAt } = simulate({
      ...world,
      destination: (now) => ({ status: now > 2000 && now < 2000 + lengthMs ? 503 : 200 }),
      runs: steadily(100, 10),
    });
    expect(red).toBe(0);
    expect(endedAt).toBeLessThan(10_200);
  });

  test.each([
    { workers: 20, serviceMs: 50, count: 4000, share: 0.95 },
    { workers: 100, serviceMs: 400, count: 4000, share: 0.75 },
    { workers: 2, serviceMs: 50, count: 800, share: 0.7 },
  ])('it keeps $workers workers of $serviceMs ms from collapsing', ({ workers, serviceMs, count, share }) => {
    const pool = workerPool(workers, serviceMs);
    const { red, endedAt } = simulate({
      ...world,
      destination: (now) => ({ status: 200, afterMs: pool(now) }),
      runs: atOnce(count),
      timeoutMs: 1000,
    });
    expect(red).toBe(0);
    expect(count / endedAt).toBeGreaterThanOrEqual((share * workers) / serviceMs);
  });

  test.each([30_000, 700])(
    'a healthy 500 ms is no reason to hold back, with a timeout of %i ms',
    (timeoutMs) => {
      const destination = () => ({ status: 200, afterMs: 500 });
      const { succeededAt } = simulate({ ...world, destination, runs: atOnce(8000), timeoutMs });
      expect(between(succeededAt, 3000, 4000)).toBeGreaterThanOrEqual(1000);
    },
  );

  test('a healthy destination takes 12,000 sends within a second, again after an idle hour', () => {
    const { succeededAt } = simulate({ ...world, destination: healthy, runs: atOnce(12_000) });
    expect(between(succeededAt, 0, 1000)).toBe(12_000);
    const controller = new AdmissionController(0);
    const later = simulate({ ...world, controller, destination: healthy, runs: atOnce(12_000, 3_600_000) });
    expect(later.endedAt).toBeLessThan(3_601_000);
  });

  test('a destination that was fast a minute ago may have a limit now', () => {
    const { controller } = simulate({ ...world, destination: healthy, runs: atOnce(20_000) });
    const destination = limited(tokenBucket(50, 0.2));
    const { sends } = simulate({ ...world, controller, destination, runs: atOnce(500, 60_000) });
    expect(sends / 500).toBeLessThanOrEqual(1.1);
  });

  test.each([{ status: 503 }, { status: 500 }, { status: 429 }, { status: 200, afterMs: Infinity }])(
    'a route that always answers %o does not hold back a healthy one',
    (answer) => {
      const { succeededAt } = simulate({
        ...world,
        destination: (_, route) => (route === 'broken' ? answer : { status: 200 }),
        runs: atOnce(600).map((run, index) => ({ ...run, route: index % 6 ? 'healthy' : 'broken' })),
        timeoutMs: 5000,
      });
      expect(between(succeededAt, 0, 2000)).toBe(500);
    },
  );

  test.each([0.01, 0.05, 0.2])(
    '503s that hit %f of sends at any rate do not drive it to the floor',
    (share) => {
      const destination = (_now, _route, random) => ({ status: random() < share ? 503 : 200 });
      const { succeededAt } = simulate({ ...world, destination, runs: atOnce(5000) });
      expect(between(succeededAt, 0, 5000)).toBeGreaterThan(4500);

      const times = [1, 2, 3, 4, 5, 6, 7]
        .map((seed) => simulate({ ...world, seed, destination, runs: atOnce(5000) }).succeededAt[4500])
        .sort((a, b) => a - b);
      // A few early failures in a row look like a limit, and it then takes longer to learn that they were not.
      expect(times[3]).toBeLessThan(5000);
      expect(times.at(-1)).toBeLessThan(20_000);
    },
  );
});

test('a lone run sends four times to a destination that is down, and sixteen to an endless 429', () => {
  expect(simulate({ destination: () => ({ status: 503 }), runs: atOnce(1) }).sends).toBe(4);
  const endless = simulate({ destination: () => ({ status: 429 }), runs: atOnce(1) });
  expect(endless.sends).toBe(16);
  expect(endless.endedAt).toBeLessThan(29_000);
});

test('a route that only ever answered 429 leaves no cut behind for a healthy one', () => {
  const { controller, endedAt } = simulate({
    destination: () => ({ status: 429 }),
    runs: atOnce(1, 0, 'broken'),
  });
  const later = simulate({ controller, destination: healthy, runs: atOnce(2000, endedAt + 1) });
  expect(later.endedAt - endedAt).toBeLessThan(1000);
});

test('calls in flight do not pile up while commits take as long as calls', () => {
  const destination = () => ({ status: 200, afterMs: 50 });
  expect(simulate({ destination, runs: atOnce(20_000), commitMs: 200 }).peakInFlight).toBeLessThan(800);
});

test('a lone run after an outage still sends four times', () => {
  const destination = () => ({ status: 503 });
  const { controller, endedAt } = simulate({ destination, runs: atOnce(200) });
  expect(simulate({ controller, destination, runs: atOnce(1, endedAt + 1000) }).sends).toBe(4);
});

describe('one answer', () => {
  function after(result: ReturnType<typeof resultOf>) {
    const controller = new AdmissionController(0);
    controller.settle(controller.tryAdmit(keyed('a'), 0)!, { route: 'a', timeoutMs: 1000, result }, 5);
    return controller;
  }

  test('of 429 cuts the rate until it is forgotten', () => {
    const controller = after(resultOf({ status: 429 }));
    expect(controller).toMatchObject({ isCut: true, constrained: true });
    expect(controller.snapshot(60_000).inFlight).toBe(0);
    expect(controller).toMatchObject({ isCut: false, constrained: false });
  });

  test('with Retry-After holds the destination', () => {
    const controller = after(resultOf({ status: 503, retryAfterMs: 20_000 }));
    expect(controller.nextAdmitAt(19_000)).toBe(20_005);
    expect(controller.tryAdmit(keyed('a'), 20_004)).toBeUndefined();
    expect(controller.tryAdmit(keyed('a'), 20_005)).toBeDefined();
  });

  test('of an exhausted quota cuts nothing', () => {
    const controller = after({ ...resultOf({ status: 429 }), kind: 'quota', transient: false });
    expect(controller.constrained).toBe(false);
  });
});

describe('an operator', () => {
  const controlled = (controls: object) => {
    const controller = new AdmissionController(0);
    controller.setControls({ paused: false, maxRate: null, maxConcurrency: null, ...controls });
    return controller;
  };

  test('pauses it', () => {
    const controller = controlled({ paused: true });
    expect(controller.tryAdmit(keyed('a'), 0)).toBeUndefined();
    expect(controller.nextAdmitAt(0)).toBe(Infinity);
  });

  test.each([0.5, 30, 1000])('caps its rate at %f/s', (maxRate) => {
    const runs = atOnce(maxRate * 20);
    const { endedAt } = simulate({ controller: controlled({ maxRate }), destination: healthy, runs });
    expect(endedAt).toBeGreaterThanOrEqual(20_000 - 1000 / maxRate - 20);
    expect(endedAt).toBeLessThan(20_500);
  });

  test('caps its calls in flight, and a ticket that was never used frees its slot', () => {
    const controller = controlled({ maxConcurrency: 1 });
    const ticket = controller.tryAdmit(keyed('a'), 0)!;
    expect(controller.nextAdmitAt(100)).toBe(Infinity);
    controller.settle(ticket, undefined, 100);
    expect(controller.tryAdmit(keyed('a'), 100)).toBeDefined();
  });
});

test('a redirect takes its turn under a cap, and later sends wait for it', () => {
  const controller = new AdmissionController(0);
  expect(controller.admitRedirect(0)).toBe(0);
  controller.setControls({ paused: false, maxRate: 2, maxConcurrency: null });
  expect(controller.tryAdmit(keyed('main'), 0)).toBeDefined();
  expect([controller.admitRedirect(0), controller.admitRedirect(0)]).toEqual([500, 1000]);
  expect(controller.nextAdmitAt(0)).toBe(1500);
});

test('after a Resume, resends are held back only once the route has failed anew', () => {
  const controller = new AdmissionController(0);
  const result = resultOf({ status: 502 });
  const failTenTimes = (now) => {
    for (let n = 0; n < 10; n++)
      controller.settle(
        controller.tryAdmit(keyed('main'), now),
        { route: 'main', timeoutMs: 1000, result },
        now,
      );
  };
  const resendsOf20 = (now) =>
    Array.from({ length: 20 }).filter(() => controller.allowsResend(keyed('main'), now)).length;

  failTenTimes(1000);
  controller.onResumed(500);
  expect(resendsOf20(1000)).toBe(5);
  controller.onResumed(41_000);
  expect(resendsOf20(41_000)).toBe(20);
  failTenTimes(42_000);
  expect(resendsOf20(42_000)).toBe(5);
});
