import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { overdueRule } from '@/lib/core/deploy/plan';
import { formatCount } from '@/lib/core/words';
import type { Database } from '@/lib/db/database';
import { openDatabase } from '@/lib/db/open-database';
import { selectDeployment } from '@/lib/features/deployments/queries/deployments';
import { observeRuns } from '@/lib/features/deployments/queries/evidence';
import { simulateDeployments } from '@/lib/testing/deploy-simulation';
import { BAD, GOOD, publishVersions } from '@/lib/testing/deployments';
import { seedRuns } from '../seed/seed-runs';
import { afterScenario } from '../support/clean-up';
import { percentile, seconds } from '../support/measure';
import type { Scenario } from '../support/scenario';
import { startSeawall } from '../support/seawall';

const TRAFFIC = [
  { name: '2 runs/s', runsPerSecond: 2, judged: true },
  { name: '20 runs/s', runsPerSecond: 20, judged: true },
  // In these the new version finishes more runs between a failure's start and the look that can see it.
  { name: '200 runs/s', runsPerSecond: 200 },
  { name: '20 runs/s, failures take 7 s', runsPerSecond: 20, timing: { failsInMs: 7000 } },
  { name: '20 runs/s, successes take 7 s', runsPerSecond: 20, timing: { succeedsInMs: 7000 } },
];

const verdict: Scenario = {
  name: 'deploy:verdict',
  summary: 'Seeded deployments with default settings, beside a live version that fails 2%',
  async run({ size, report }) {
    for (const { name, runsPerSecond, timing, judged } of TRAFFIC) {
      const live = { ...timing, failureRate: 0.02 };
      const failing = (failureRate: number) =>
        simulateDeployments(
          { runsPerSecond, live, candidate: { ...live, failureRate } },
          Math.ceil(1000 * size),
        );
      report({
        what: `${name}: equally good, rolled back`,
        value: 100 * failing(0.02).rolledBack,
        unit: '%',
        atMost: 1,
      });
      for (const [rate, runs] of [
        [1, 5],
        [0.3, 20],
      ] as const) {
        const what = `${name}: fails ${100 * rate}%, median to roll back`;
        report({ what, value: failing(rate).medianRuns, unit: 'runs', atMost: judged ? runs : undefined });
      }
      report({
        what: `${name}: fails 12%, rolled back`,
        value: 100 * failing(0.12).rolledBack,
        unit: '%',
        atLeast: 95,
      });
    }
  },
};

const SLEEPS = { work: { type: 'DELAY', config: { seconds: 86_400 } } };
const RUNS_PER_SECOND = 3000;

type Versions = Awaited<ReturnType<typeof publishVersions>>;

/** Keeps runs coming at a steady rate while `work` goes on. */
async function underTraffic<Result>(workflow: Versions, work: () => Promise<Result>): Promise<Result> {
  let done = false;
  const traffic = async () => {
    while (!done) await Promise.all([workflow.start(RUNS_PER_SECOND / 10), sleep(100)]);
  };
  const [result] = await Promise.all([work().finally(() => (done = true)), traffic()]);
  return result;
}

/** The statement that a look runs, without moving the deployment's count on. */
async function medianLookMs(db: Database, id: string): Promise<number> {
  const samples: number[] = [];
  for (; samples.length < 9; await sleep(300)) {
    const deployment = await selectDeployment(db, id);
    assert(deployment);
    const look = { now: Date.now(), until: 0, overdue: overdueRule(deployment.plan) };
    samples.push(1000 * (await seconds(() => observeRuns(db, deployment, look))));
  }
  return percentile(samples, 0.5);
}

/** From the bad version's first failure, which is no later than the deciding one. */
async function rollbackMs(
  db: Database,
  deployment: Awaited<ReturnType<Versions['deploy']>>,
): Promise<number> {
  const { workflow, endedAt } = await deployment.until(({ status }) => status === 'ROLLED_BACK');
  const [bad] = await db.query<{ firstFailure: Date; lastStart: Date }>(
    `select min(ended_at) as "firstFailure", max(created_at) as "lastStart" from run where workflow = $1 and version = 2`,
    [workflow],
  );
  assert(
    bad && endedAt && bad.lastStart <= new Date(endedAt),
    'A run started on a version that was rolled back',
  );
  return Date.parse(endedAt) - bad.firstFailure.getTime();
}

const engine: Scenario = {
  name: 'deploy:engine',
  summary: 'The time to roll back and the cost of a look, on PostgreSQL with 1,000,000 runs stored',
  async run({ size, report }) {
    const seawall = await startSeawall();
    await seedRuns(seawall, { runs: Math.ceil(1_000_000 * size), failed: 0 });
    const db = await openDatabase({ databaseUrl: seawall.databaseUrl, dataDir: '' });
    afterScenario(() => db.close());
    const rate = `${formatCount(RUNS_PER_SECOND)} runs/s`;
    const reportRollback = (when: string, value: number) =>
      report({ what: `First failure to rollback, ${when}`, value, unit: 'ms', atMost: 2000 });

    const samples: number[] = [];
    while (samples.length < 5) {
      const bad = await publishVersions(seawall.api, `bad-${samples.length}`, GOOD, BAD);
      samples.push(await underTraffic(bad, async () => rollbackMs(db, await bad.deploy())));
    }
    reportRollback(`worst of 5 at ${rate}`, Math.max(...samples));

    const good = await publishVersions(seawall.api, 'good', GOOD, GOOD);
    const steady = await good.deploy({ minStageSeconds: 3600 });
    const busyMs = await underTraffic(good, () => sleep(6000).then(() => medianLookMs(db, steady.id)));
    const { createdAt } = await steady.read();
    const reached = (1000 * (await good.counts()).SUCCEEDED) / (Date.now() - Date.parse(createdAt));
    report({ what: `One look at ${rate}`, value: busyMs, unit: 'ms' });
    report({ what: 'Runs that ended meanwhile', value: reached, unit: 'runs/s' });

    const flooded = await publishVersions(seawall.api, 'flooded', GOOD, BAD);
    const queued = await flooded.deploy();
    await Promise.all([1, 2, 3].map(() => flooded.start(10_000)));
    reportRollback('30,000 runs at once', await rollbackMs(db, queued));

    const sleepers = await publishVersions(seawall.api, 'sleepers', SLEEPS, SLEEPS);
    const waiting = await sleepers.deploy();
    const batches = Math.ceil(10 * size);
    for (let batch = 0; batch < batches; batch++) await sleepers.start(10_000);
    await sleep(10_000);
    const what = `One look with ${formatCount(batches * 10_000)} runs asleep`;
    report({ what, value: await medianLookMs(db, waiting.id), unit: 'ms' });
  },
};

export const deployScenarios = [verdict, engine];
