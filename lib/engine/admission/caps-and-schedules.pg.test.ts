import { expect, test } from 'vitest';
import { controlDestination } from '@/lib/contracts/destinations';
import { listRuns } from '@/lib/contracts/monitor';
import { clock } from '@/lib/core/clock';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { call, publish, until, whenAllEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const backend = forThisFile(startDestination);
const cluster = forThisFile(async () => {
  const database = await createTestDatabase();
  const apps = [];
  while (apps.length < 3) apps.push(await startTestApp({ database }));
  return {
    apps,
    async close() {
      await Promise.all(apps.map((app) => app.close()));
      await database.drop();
    },
  };
});

/** Caps a destination through one worker, and starts runs on all of them. Gives the workflow's counts at the end. */
async function runUnderCap(name, cap, script) {
  const workers = cluster.apps;
  const [{ api }] = workers;
  const workflow = await publish(api, {
    send: call(backend.on(`/${name}`, script), { destination: name, body: '{{ run.id }}' }),
  });
  await api(controlDestination, { params: { name }, body: cap });
  await Promise.all(cluster.apps.map(({ context }) => context.engine.syncDestinations()));
  await Promise.all(
    Array.from({ length: 60 }, (_, n) => workers[n % workers.length].api.post('/runs', { workflow })),
  );
  return whenAllEnded(api, workflow);
}

test.concurrent('workers keep to one cap on the rate, whichever of them takes the runs', async () => {
  const counts = await runUnderCap('paced', { maxRate: 20 }, 200);
  expect(counts).toMatchObject({ SUCCEEDED: 60 });
  const times = backend.arrivalsAt('/paced').map(({ time }) => time);
  expect(times).toHaveLength(60);
  expect(times.at(-1) - times[0]).toBeGreaterThan(2000);
});

test.concurrent('workers keep to one cap on calls in flight', async () => {
  let [inFlight, most] = [0, 0];
  const answerSlowly = (_, response) => {
    most = Math.max(most, ++inFlight);
    clock.setTimeout(() => (inFlight--, response.end()), 60);
  };
  const counts = await runUnderCap('narrow', { maxConcurrency: 3 }, answerSlowly);
  expect(counts).toMatchObject({ SUCCEEDED: 60 });
  expect(most).toBeLessThanOrEqual(3);
  expect(backend.arrivalsAt('/narrow')).toHaveLength(60);
});

test('each firing of a schedule starts one run and sends once, also while a worker stops', async () => {
  const [first, second] = cluster.apps;
  const input = { at: '{{ trigger.scheduledAt }}' };
  const workflow = await publish(
    first.api,
    { send: call(backend.on('/tick', 200), { body: '{{ input }}' }) },
    { triggers: { tick: { type: 'cron', cron: '* * * * * *', input } } },
  );
  await backend.waitFor('/tick', 2);
  await cluster.apps.pop().close();
  await backend.waitFor('/tick', backend.arrivalsAt('/tick').length + 2);

  await second.api.patch(`/workflows/${workflow}/triggers/tick`, { paused: true });
  await until(async () => {
    const { schedules } = (await first.api.get(`/workflows/${workflow}/triggers`)).body;
    return schedules[0].last.result !== 'starting';
  });
  await whenAllEnded(first.api, workflow);
  const { items } = await first.api(listRuns, { query: { workflow: [workflow] } });
  const sentFor = backend.arrivalsAt('/tick').map(({ body }) => JSON.parse(body).at);
  expect(new Set(sentFor).size).toBe(sentFor.length);
  expect(items.map(({ key }) => key).sort()).toEqual(sentFor.map((at) => `cron:tick:${at}`).sort());
});
