import { get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { BACKOFF_MS } from '@/lib/run/call-retry';
import type { Destination } from '@/lib/testing/destination';
import { tokenBucket, workerPool } from '@/lib/testing/limiters';
import { call, publish, whenAllEnded, whenRecoveryStops } from '@/lib/testing/runs';
import { inParallel } from '../support/measure';
import { startMock } from '../support/mock';
import type { Scenario } from '../support/scenario';
import { keyed, PATIENCE_MS, publishRenewal, retryAll, runAll, startWorld } from './workload';

const outage: Scenario = {
  name: 'admission:outage',
  summary: '2,000 runs meet constant 503',
  async run({ size, report }) {
    const count = Math.round(2000 * size);
    const { api, mock } = await startWorld();
    const workflow = await publish(api, { charge: keyed(mock.on('/charge', 503)) });
    const { took } = await runAll(api, workflow, count);
    const { body } = await api.get(`/runs/counts?workflow=${workflow}&q=answered 503`);
    report({
      what: "Red with the destination's error",
      value: (body as { FAILED: number }).FAILED,
      unit: 'runs',
      atLeast: count,
    });
    report({ what: 'Until all are red', value: took, unit: 's', atMost: 20 });
    report({ what: 'Sends for each run', value: mock.arrivals.length / count, atMost: 1.25 });
  },
};

const stillDown: Scenario = {
  name: 'admission:still-down',
  summary: 'Bulk Retry of 2,000 runs while the destination is still down',
  async run({ size, report }) {
    const count = Math.round(2000 * size);
    const { api, mock } = await startWorld();
    const workflow = await publishRenewal(api, mock.url);
    mock.on('/charge', 503);
    await runAll(api, workflow, count);
    const before = mock.arrivals.length;
    const { recovery, took } = await retryAll(api, workflow);
    report({ what: 'Sends before it paused', value: mock.arrivals.length - before, atMost: 100 });
    report({ what: `${recovery.status}: ${recovery.pausedReason}`, value: took, unit: 's' });

    mock.on('/charge', 200);
    await api.post(`/recoveries/${recovery.id}/resume`);
    const { succeeded } = await whenRecoveryStops(api, recovery.id);
    report({
      what: 'Succeeded once it was back and resumed',
      value: succeeded,
      unit: 'runs',
      atLeast: count - recovery.failedAgain,
    });
  },
};

const blip: Scenario = {
  name: 'admission:blip',
  summary: '3 s of 503 under 100 runs/s',
  async run({ report }) {
    const { api, mock } = await startWorld();
    const elapsed = stopwatch();
    const workflow = await publish(api, {
      charge: keyed(mock.on('/charge', () => (elapsed() > 3000 && elapsed() < 6000 ? 503 : 200))),
    });
    await inParallel(1000, 100, async (index) => {
      await sleep(Math.max(0, index * 10 - elapsed()));
      await api.post('/runs', { workflow, input: {} });
    });
    const { FAILED, SUCCEEDED } = await whenAllEnded(api, workflow, PATIENCE_MS);
    report({ what: 'Succeeded', value: SUCCEEDED, unit: 'runs', atLeast: 1000 });
    report({ what: 'Red', value: FAILED, unit: 'runs', atMost: 0 });
    report({ what: 'Sends for each run', value: mock.arrivals.length / 1000 });
  },
};

const quarter: Scenario = {
  name: 'admission:quarter',
  summary: 'A limit of 200/s falls to a quarter for 10 s, then returns',
  async run({ report }) {
    const [fallsAt, returnsAt] = [5000, 15_000];
    const { api, mock } = await startWorld();
    const elapsed = stopwatch();
    const limiter = tokenBucket((now) => (now > fallsAt && now < returnsAt ? 50 : 200), 0.1);
    const servedAt: number[] = [];
    const url = mock.on('/charge', () => (limiter(elapsed()) && servedAt.push(elapsed()) ? 200 : 429));
    const { red } = await runAll(api, await publish(api, { charge: keyed(url) }), 4500);
    // The end of the first second that served 160.
    const backAt = servedAt.find(
      (time, index) => time > returnsAt && time - (servedAt[index - 160] ?? 0) <= 1000,
    );
    report({ what: 'Red', value: red, unit: 'runs', atMost: 0 });
    report({
      what: 'Back to 80% of the limit',
      value: ((backAt ?? Infinity) - returnsAt) / 1000,
      unit: 's',
      atMost: 15,
    });
    report({ what: 'Sends for each run', value: mock.arrivals.length / 4500 });
  },
};

const BACKEND = { workers: 20, serviceMs: 50, timeoutMs: 1000 };
const CAPACITY = (BACKEND.workers * 1000) / BACKEND.serviceMs;

function queueingBackend(mock: Destination): string {
  const pool = workerPool(BACKEND.workers, BACKEND.serviceMs);
  // No caller waits this long, and its work stays in the pool's queue all the same.
  return mock.on('/work', () => {
    const delayMs = pool(performance.now());
    return delayMs > 2 * BACKEND.timeoutMs ? 'hang' : { delayMs };
  });
}

/** What an engine without admission does: the same timeout and backoff, and nothing else. */
async function succeedsNaively(url: string, startInMs: number): Promise<boolean> {
  for (const backoffMs of [startInMs, ...BACKOFF_MS]) {
    await sleep(backoffMs);
    const answered = await new Promise((resolve) => {
      const signal = AbortSignal.timeout(BACKEND.timeoutMs);
      get(url, { signal }, (response) => resolve(response.resume())).on('error', () => resolve(false));
    });
    if (answered) return true;
  }
  return false;
}

const collapse: Scenario = {
  name: 'admission:collapse',
  summary: '4,000 runs at once into 20 workers of 50 ms with an unbounded queue, and a 1 s timeout',
  async run({ size, report }) {
    const count = Math.round(4000 * size);
    const { api, mock } = await startWorld();
    const work = call(queueingBackend(mock), { method: 'GET', timeoutMs: BACKEND.timeoutMs });
    const { red, took } = await runAll(api, await publish(api, { work }), count);
    const share = (succeeded: number, tookSeconds: number) => (100 * succeeded) / tookSeconds / CAPACITY;
    report({ what: 'Red', value: red, unit: 'runs', atMost: 0 });
    report({
      what: 'Useful throughput',
      value: share(count - red, took),
      unit: '% of capacity',
      atLeast: 80,
    });
    report({ what: 'Sends for each run', value: mock.arrivals.length / count });

    const naiveMock = await startMock();
    const url = queueingBackend(naiveMock);
    const elapsed = stopwatch();
    // 2,000 a second, or its calls would time out in this process before they had even connected.
    const outcomes = await Promise.all(Array.from({ length: count }, (_, n) => succeedsNaively(url, n / 2)));
    const succeeded = outcomes.filter(Boolean).length;
    report({ what: 'A naive loop of three retries: failed', value: count - succeeded, unit: 'runs' });
    report({
      what: 'A naive loop: useful throughput',
      value: share(succeeded, elapsed() / 1000),
      unit: '% of capacity',
    });
    report({
      what: 'A naive loop: requests that arrived for each run',
      value: naiveMock.arrivals.length / count,
    });
  },
};

const slow: Scenario = {
  name: 'admission:slow',
  summary: '5,000 runs to a healthy destination that takes 500 ms a call',
  async run({ size, report }) {
    const count = Math.round(5000 * size);
    const { api, mock } = await startWorld();
    const { red, took } = await runAll(
      api,
      await publish(api, { work: keyed(mock.on('/work', { delayMs: 500 })) }),
      count,
    );
    const warm = mock.arrivals.slice(count / 5).map(({ time }) => time);
    const rate = (warm.length * 1000) / (warm.at(-1)! - warm[0]!);
    report({ what: 'Red', value: red, unit: 'runs', atMost: 0 });
    report({ what: 'After the first fifth', value: rate, unit: 'calls/s', atLeast: 500 });
    report({ what: 'In all', value: took, unit: 's' });
  },
};

function stopwatch(): () => number {
  const startedAt = performance.now();
  return () => performance.now() - startedAt;
}

export const troubleScenarios = [quarter, outage, blip, collapse, slow, stillDown];
