import assert from 'node:assert/strict';
import { fixedWindow, type Limiter, tokenBucket } from '@/lib/testing/limiters';
import type { Scenario } from '../support/scenario';
import { startNginx } from './nginx';
import { publishRenewal, retryAll, runAll, startWorld } from './workload';

interface Case {
  name: string;
  summary: string;
  rate: number;
  idealSeconds?: number;
  limiter?: (rate: number) => Limiter;
  retryAfter?: string;
  nginx?: boolean;
  workers?: number;
  targets?: { sends: number; time: number };
}

/** A tenth of a second of burst, as the peers were measured with. */
const BURST_SECONDS = 0.1;

const CASES: Case[] = [
  {
    name: '200',
    summary: 'a token bucket',
    rate: 200,
    idealSeconds: 10,
    targets: { sends: 1.05, time: 1.25 },
  },
  { name: '20', summary: 'a token bucket', rate: 20 },
  { name: '1000', summary: 'a token bucket', rate: 1000 },
  { name: 'window', summary: 'a fixed window', rate: 200, limiter: fixedWindow },
  {
    name: 'retry-after',
    summary: 'a fixed window that sends Retry-After',
    rate: 200,
    limiter: fixedWindow,
    retryAfter: '1',
  },
  { name: 'nginx', summary: "nginx's limit_req", rate: 200, nginx: true },
  { name: 'workers', summary: 'a token bucket, from 3 workers,', rate: 200, idealSeconds: 10, workers: 2 },
];

export const bulkRetryScenarios: Scenario[] = CASES.map((each) => ({
  name: `admission:retry-${each.name}`,
  summary: `Bulk Retry into ${each.summary} at an unknown ${each.rate}/s`,
  async run({ size, report }) {
    const { rate, idealSeconds = 15, workers, retryAfter, targets = { sends: 1.15, time: 1.5 } } = each;
    const count = Math.round(rate * idealSeconds * size);
    const { api, mock } = await startWorld({ workers });
    const nginx = each.nginx ? await startNginx(mock.url, rate, rate * BURST_SECONDS) : undefined;
    const countCharges = nginx?.countCharges ?? (async () => mock.arrivalsAt('/charge').length);
    const workflow = await publishRenewal(api, nginx?.url ?? mock.url);

    mock.on('/charge', 503);
    assert.equal((await runAll(api, workflow, count)).red, count);
    const chargesBefore = await countCharges();

    const limiter = each.limiter?.(rate) ?? tokenBucket(rate, BURST_SECONDS);
    const rejection = { status: 429, ...(retryAfter && { headers: { 'retry-after': retryAfter } }) };
    mock.on('/charge', () => (nginx || limiter(performance.now()) ? 200 : rejection));
    const { recovery, took } = await retryAll(api, workflow);

    const repeats =
      mock.arrivalsAt('/invoice').length + mock.arrivalsAt('/receipt').length - count - recovery.succeeded;
    report({ what: 'Succeeded', value: recovery.succeeded, unit: 'runs', atLeast: count });
    report({
      what: 'Sends of the failed step for each run',
      value: ((await countCharges()) - chargesBefore) / count,
      atMost: targets.sends,
    });
    report({
      what: `Time, against the ideal ${count / rate} s`,
      value: took / (count / rate),
      unit: 'x',
      atMost: targets.time,
    });
    report({ what: 'Finished steps repeated', value: repeats, atMost: 0 });
  },
}));
