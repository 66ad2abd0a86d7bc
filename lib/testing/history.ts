import assert from 'node:assert/strict';
import { countRuns, listIncidents } from '@/lib/contracts/monitor';
import { sendSignal, startRun } from '@/lib/contracts/runs';
import { setSecret } from '@/lib/contracts/secrets';
import type { Json } from '@/lib/core/json';
import type { Destination } from './destination';
import { call, publish, readRun, recover, runToEnd, until } from './runs';
import type { TestApp } from './test-app';

const SECRET = 'sk-only-the-destination-may-see-this';
const AWKWARD = { id: 9007199254740993n, text: 'nul \0 half \ud800 break \u2028 \n é😀 \\ "' };

const retry = ({ api }: TestApp, id: string) => recover(api, { action: 'retry', runIds: [id] });

async function observe({ api }: TestApp, ids: string[]) {
  return {
    runs: await Promise.all(ids.map((id) => readRun(api, id))),
    counts: await api(countRuns, {}),
    incidents: (await api(listIncidents, {})).items.map(({ id, count }) => ({ id, count })),
  };
}

/** Leaves a run that succeeded, one that an operator retried, one that is red and one that waits. */
export async function playHistory(app: TestApp, destination: Destination) {
  const { api } = app;
  await api(setSecret, { params: { name: 'KEY' }, body: { value: SECRET } });
  const url = destination.on('/charge', 200, 400, 200, 400, 200);
  const headers = { authorization: 'Bearer {{ secrets.KEY }}' };
  const charge = await publish(api, { charge: call(url, { headers, body: '{{ input }}' }) });
  const approve = await publish(api, { ask: { type: 'WAIT', config: { signal: 'go' } } });
  const run = async (input: Json) => (await runToEnd(api, charge, input)).id;

  const succeededId = await run(AWKWARD);
  const retriedId = await run({ large: 'é'.repeat(400_000) });
  await retry(app, retriedId);
  const failedId = await run({});
  const waitingId = (await api(startRun, { body: { workflow: approve } })).id;
  await until(async () => (await readRun(api, waitingId)).steps.ask?.waitingFor);
  const ids = [succeededId, retriedId, failedId, waitingId];
  return { ids, failedId, waitingId, secret: SECRET, ...(await observe(app, ids)) };
}

/** A copy of that database shows the same, and can go on from there. */
export async function expectSameHistory(
  app: TestApp,
  destination: Destination,
  history: Awaited<ReturnType<typeof playHistory>>,
) {
  const { ids, failedId, waitingId, runs, counts, incidents } = history;
  assert.deepEqual(
    runs.map(({ status }) => status),
    ['SUCCEEDED', 'SUCCEEDED', 'FAILED', 'RUNNING'],
  );
  assert.deepEqual(await observe(app, ids), { runs, counts, incidents });

  await retry(app, failedId);
  assert.equal(destination.arrivalsAt('/charge')[4]?.headers.authorization, `Bearer ${SECRET}`);
  await app.api(sendSignal, { params: { id: waitingId, name: 'go' }, body: null });
  await until(async () => (await app.api(countRuns, {})).SUCCEEDED === ids.length);
}
