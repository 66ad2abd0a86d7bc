import { setTimeout as sleep } from 'node:timers/promises';
import { publishChain3, seawallDrivers, startBackend } from '../chain3/seawall-driver';
import { makeInputs, measureChain3 } from '../chain3/workload';
import { seedRuns } from '../seed/seed-runs';
import { openBrowser, showMonitor } from '../support/browser';
import { queryDatabase } from '../support/database';
import { percentile, seconds } from '../support/measure';
import { residentMiB } from '../support/processes';
import type { Scenario } from '../support/scenario';
import { startSeawall } from '../support/seawall';

const full: Scenario = {
  name: 'endurance:full',
  summary:
    'chain3 in batches on an empty PostgreSQL, then with 1,000,000 finished and 100,000 red runs stored',
  long: true,
  async run({ size, report }) {
    const [seawall, backendUrl] = await Promise.all([startSeawall(), startBackend()]);
    const { batch } = seawallDrivers(seawall, await publishChain3(seawall, backendUrl));
    const rate = async () => (await measureChain3(batch, backendUrl, 10)).runsPerSecond;
    const empty = await rate();
    report({ what: 'Empty', value: empty, unit: 'runs/s' });
    await seedRuns(seawall, { runs: Math.ceil(1_100_000 * size), failed: Math.ceil(100_000 * size) });
    const filled = await rate();
    report({ what: 'Full', value: filled, unit: 'runs/s' });
    report({ what: 'Full against empty', value: (100 * filled) / empty, unit: '%', atLeast: 85 });
  },
};

const RUNS_PER_SECOND = 1000;
const BATCHES_PER_SECOND = 10;
const SPANS = 10;

interface Span {
  memory: number;
  queue: number;
  p50: number;
  p99: number;
  stored: number;
}

const soak: Scenario = {
  name: 'endurance:soak',
  summary:
    '10 minutes of chain3 at 1,000 runs/s, with a retention of 1 minute and the monitor open in Chromium',
  long: true,
  async run({ size, report }) {
    const spanSeconds = Math.ceil(60 * size);
    const env = { SEAWALL_RETENTION_DAYS: String(spanSeconds / 86_400) };
    const [seawall, backendUrl] = await Promise.all([startSeawall({ env }), startBackend()]);
    const workflow = await publishChain3(seawall, backendUrl);
    const { runOne } = seawallDrivers(seawall, workflow).single;
    await Promise.all(makeInputs(1).map(runOne));
    await showMonitor(await openBrowser(seawall));
    const count = async (from: string) =>
      Number((await queryDatabase<{ count: string }>(seawall, `select count(*) from ${from}`))[0]?.count);

    const spans: Span[] = [];
    const start = performance.now();
    let ticks = 0;
    while (spans.length < SPANS) {
      const latencies: Promise<number>[] = [];
      const others: Promise<unknown>[] = [];
      const queue: Promise<number>[] = [];
      // By the clock and not by the answers, so that a slow engine falls behind instead of being spared.
      for (let tick = 0; tick < spanSeconds * BATCHES_PER_SECOND; tick++) {
        await sleep(start + (ticks++ * 1000) / BATCHES_PER_SECOND - performance.now());
        const [watched, ...rest] = makeInputs(RUNS_PER_SECOND / BATCHES_PER_SECOND);
        others.push(seawall.api.post('/runs/batch', { workflow, runs: rest.map((input) => ({ input })) }));
        if (watched) latencies.push(seconds(() => runOne(watched)));
        if (tick % (5 * BATCHES_PER_SECOND) === 0) queue.push(count('live_run'));
      }
      const memory = residentMiB(seawall.server.pid);
      const ms = (await Promise.all(latencies)).map((latency) => latency * 1000);
      await Promise.all(others);
      const span = {
        memory,
        queue: Math.max(...(await Promise.all(queue))),
        p50: percentile(ms, 0.5),
        p99: percentile(ms, 0.99),
        stored: await count('run'),
      };
      spans.push(span);
      const figures = Object.entries(span).map(([name, value]) => `${name} ${Math.round(value)}`);
      report({ what: `Span ${spans.length} (MiB, live runs, ms, ms, runs)`, value: figures.join(', ') });
    }

    // Retention begins in the second span, so the third is the first that is like the last.
    const mean = (from: number, key: keyof Span) =>
      spans.slice(from, from + 3).reduce((sum, span) => sum + span[key], 0) / 3;
    for (const [key, atMost] of [
      ['memory', 1.1],
      ['stored', 1.1],
      ['p50', 1.25],
    ] as const) {
      report({
        what: `${key}: last three spans against spans 3 to 5`,
        value: mean(SPANS - 3, key) / mean(2, key),
        unit: 'x',
        atMost,
      });
    }
    report({
      what: 'Most live runs in the last three spans',
      value: Math.max(...spans.slice(-3).map(({ queue }) => queue)),
      atMost: RUNS_PER_SECOND,
    });
  },
};

export const enduranceScenarios = [full, soak];
