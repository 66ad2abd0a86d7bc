import { controlDestination } from '@/lib/contracts/destinations';
import { countRuns } from '@/lib/contracts/monitor';
import type { ApiClient } from '@/lib/testing/api-client';
import type { Destination, Reply } from '@/lib/testing/destination';
import { call, publish, startMany, whenAllEnded } from '@/lib/testing/runs';
import type { Report, Scenario } from '../support/scenario';
import { PATIENCE_MS, retryAll, startWorld } from './workload';

const RUNS = 2000;
/** Ten that open the breaker, the first probe, and a few whose commit was under way. */
const ABOUT_TEN = 15;

/** Sends plain POSTs to /charge, and gives their workflow and how many are doubtful once all have ended. */
async function sendPlainPosts(api: ApiClient, mock: Destination, count: number) {
  const workflow = await publish(api, { charge: call(`${mock.url}/charge`, { body: '{{ run.id }}' }) });
  await startMany(api, workflow, count);
  const { FAILED: red } = await whenAllEnded(api, workflow, PATIENCE_MS);
  const { FAILED: doubtful } = await api(countRuns, { query: { workflow: [workflow], effect: ['unknown'] } });
  return { workflow, doubtful, held: red - doubtful };
}

async function reportRetry(
  api: ApiClient,
  mock: Destination,
  sent: { workflow: string; held: number },
  report: Report,
) {
  mock.on('/charge', 200);
  const { recovery } = await retryAll(api, sent.workflow);
  const repeats = mock.arrivals.length - new Set(mock.arrivals.map(({ body }) => body)).size;
  report({ what: 'Recovered by one Retry', value: recovery.succeeded, unit: 'runs', atLeast: sent.held });
  report({ what: 'Writes sent twice', value: repeats, atMost: 0 });
}

const constant = (name: string, what: string, reply: Reply, workers = 0): Scenario => ({
  name: `doubts:${name}`,
  summary: `2,000 plain POSTs into ${what}`,
  async run({ size, report }) {
    const { api, mock } = await startWorld({ workers });
    mock.on('/charge', reply);
    const sent = await sendPlainPosts(api, mock, Math.round(RUNS * size));
    report({ what: 'Doubtful', value: sent.doubtful, unit: 'runs', atMost: 100 });
    await reportRetry(api, mock, sent, report);
  },
});

const underLoad = (name: string, what: string, reply: Reply): Scenario => ({
  name: `doubts:${name}-under-load`,
  summary: `2,000 plain POSTs at 200/s, which take 200 ms until ${what} begins`,
  async run({ size, report }) {
    const count = Math.round(RUNS * size);
    const { api, mock } = await startWorld();
    await api(controlDestination, {
      params: { name: mock.url },
      body: { maxRate: 200, reason: 'A steady load' },
    });
    let inFlight = 0;
    let inFlightAtOutage: number | undefined;
    mock.on('/charge', (_, response) => {
      if (mock.arrivals.length > count / 4) {
        inFlightAtOutage ??= inFlight;
        return reply;
      }
      inFlight++;
      response.on('close', () => inFlight--);
      return { delayMs: 200 };
    });
    const sent = await sendPlainPosts(api, mock, count);
    report({ what: 'In flight when it began', value: inFlightAtOutage ?? 0, unit: 'calls' });
    report({
      what: 'Doubtful',
      value: sent.doubtful,
      unit: 'runs',
      atMost: (inFlightAtOutage ?? 0) + ABOUT_TEN,
    });
    await reportRetry(api, mock, sent, report);
  },
});

export const doubtScenarios = [
  constant('502', 'constant 502', 502),
  constant('503', 'constant 503', 503),
  constant('retry-after', 'constant 503 with Retry-After, as Varnish answers', {
    status: 503,
    headers: { 'retry-after': '5' },
  }),
  constant('hang', 'a host that hangs', 'hang'),
  constant('hang-workers', 'a host that hangs, from 3 workers', 'hang', 2),
  underLoad('503', 'constant 503', 503),
  underLoad('hang', 'a hang', 'hang'),
];
