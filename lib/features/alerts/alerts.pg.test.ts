import { Webhook } from 'standardwebhooks';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { createAlertChannel, listAlertChannels, listAlertDeliveries } from '@/lib/contracts/alerts';
import { listAudit } from '@/lib/contracts/audit';
import { clock } from '@/lib/core/clock';
import { startDestination } from '@/lib/testing/destination';
import { eventually } from '@/lib/testing/eventually';
import { forThisFile } from '@/lib/testing/for-this-file';
import { recover, runToEnd, until } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';
import { deliverAlerts } from './deliveries';
import { endTurnIfStillMine, selectIncidentsBeingRecovered } from './queries';
import { queueAlerts } from './queue-alerts';

const app = forThisFile(startTestApp);
const outside = forThisFile(startDestination);
const channels = {};

beforeAll(async () => {
  const scripts = { signed: [200], slack: [200], flaky: [503, 'reset', 200], gone: [404], down: [500] };
  for (const [name, replies] of Object.entries(scripts)) {
    const url = `${outside.on(`/${name}`, ...replies)}?private-part`;
    channels[name] = await app.api(createAlertChannel, {
      body: { name, url, format: name === 'slack' ? 'slack' : 'webhook' },
    });
  }
});

/** What the signed channel has had on a subject, once each signature has been checked. */
const heard = (subject) =>
  outside
    .arrivalsAt('/signed')
    .map(({ body, headers }) => new Webhook(channels.signed.secret).verify(body, headers))
    .filter(({ type, data }) => type === subject || data.destination === subject);

const publish = (name, step) => app.api.post('/workflows', { name, vertices: { step } });
const call = (path, replies, destination) => ({
  type: 'GATEWAY',
  config: { url: outside.on(path, replies), method: 'GET', destination, maxAutoRetries: 0 },
});
const start = (workflow, count) => app.api.post('/runs/batch', { workflow, runs: Array(count).fill({}) });
const failed = async (workflow) => (await app.api.get(`/runs/counts?workflow=${workflow}`)).body.FAILED;

/** Several workers look for news, as if a quiet minute had passed. */
const lookLater = () =>
  Promise.all(
    [1, 2, 3].flatMap(() => [queueAlerts(app.context, clock.now() + 60_000), deliverAlerts(app.context)]),
  );

test.concurrent(
  'an outage of a write alone is one alert, and ends when that write succeeds',
  async ({ expect }) => {
    const read = call('/invoice', 200, 'payments');
    const vertices = { read, charge: { ...call('/charge', 502, 'payments'), after: ['read'] } };
    await app.api.post('/workflows', { name: 'renewal', vertices });
    await publish('lookup', read);
    await start('renewal', 8);
    const incident = async () =>
      (await app.api.get('/incidents')).body.items.find(({ destination }) => destination === 'payments');
    const whenHeard = (count) =>
      eventually(() => lookLater().then(() => heard('payments'))).toHaveLength(count);
    await whenHeard(1);
    await eventually(incident).toMatchObject({ count: 8, steps: [{ route: 'renewal/charge' }] });

    const { id, lastSeen } = await incident();
    await runToEnd(app.api, 'lookup');
    await until(
      async () => (await app.api.get('/destinations?q=payments')).body.items[0].lastSuccessAt > lastSeen,
    );
    expect(await incident()).toMatchObject({ succeededSince: null, steps: [{ succeededSince: null }] });

    outside.on('/charge', 200);
    await start('renewal', 1);
    await whenHeard(2);
    expect((await incident()).succeededSince > lastSeen).toBe(true);
    await recover(app.api, { action: 'retry', filter: { incident: id } });
    await whenHeard(3);
    expect(heard('payments')).toMatchObject([
      {
        type: 'incident.opened',
        data: { incident: id, httpStatus: 502, workflows: ['renewal'], url: `${app.url}/?incident=${id}` },
      },
      { type: 'destination.recovered', data: { incident: id, count: 8, succeeded: ['renewal/charge'] } },
      { type: 'incident.closed', data: { incident: id, untried: [] } },
    ]);
  },
);

test.concurrent(
  'an incident is being recovered while a Retry of its last run is in flight',
  async ({ expect }) => {
    await publish('export', call('/export', 500, 'archive'));
    const { incident } = await runToEnd(app.api, 'export');
    let answer;
    outside.on('/export', () => new Promise((resolve) => (answer = resolve)));
    await app.api.post('/recoveries', { action: 'retry', filter: { incident } });
    await outside.waitFor('/export', 2);
    expect(await failed('export')).toBe(0);
    expect(await selectIncidentsBeingRecovered(app.context.db)).toContain(incident);
    answer(500);
  },
);

test.concurrent('a recovery that pauses itself is announced', async () => {
  await publish('sync', call('/sync', 401, 'crm'));
  await start('sync', 60);
  await eventually(() => failed('sync')).toBe(60);
  const { id } = (await app.api.post('/recoveries', { action: 'retry', filter: { workflow: 'sync' } })).body;
  await eventually(() => heard('recovery.paused')).toMatchObject([
    { data: { url: `${app.url}/recoveries/${id}` } },
  ]);
});

test.concurrent("a rollback is announced, and in Slack its author's words stay text", async ({ expect }) => {
  for (const value of [1, 2]) await publish('report', { type: 'TRANSFORM', config: { value } });
  const { id } = (await app.api.post('/workflows/report/deployments', { version: 2 })).body;
  await app.api.post(`/deployments/${id}/rollback`, { reason: '<!channel> wrong totals' });
  await eventually(() => heard('deployment.rolled_back')).toMatchObject([
    { data: { deployment: id, version: 2 } },
  ]);
  const slack = () => outside.arrivalsAt('/slack').map(({ body }) => JSON.parse(body).text);
  await eventually(slack).toContainEqual(
    expect.stringMatching(/^report was rolled back from v2 to v1.*&lt;!channel&gt;/),
  );
});

test.concurrent(
  'a delivery is retried under one id, unless it was refused or is an hour old',
  async ({ expect }) => {
    const attempts = (await outside.waitFor('/flaky', 3)).slice(0, 3);
    expect(new Set(attempts.map(({ headers, body }) => headers['webhook-id'] + body)).size).toBe(1);
    const first = async (name) =>
      (await app.api(listAlertDeliveries)).items.findLast(({ channel }) => channel === name);
    await eventually(() => first('flaky')).toMatchObject({ status: 'DELIVERED', attempts: 3, error: null });
    expect(await first('gone')).toMatchObject({
      status: 'FAILED',
      attempts: 1,
      error: expect.stringContaining('answered 404'),
    });

    expect((await first('down')).status).toBe('PENDING');
    await app.context.db.query(
      `update alert_delivery set created_at = now() - interval '1 h' where message_id = $1`,
      [(await first('down')).id],
    );
    await eventually(async () => (await first('down')).status).toBe('FAILED');
  },
);

test('a worker that has lost its turn queues nothing', async () => {
  const { db } = app.context;
  await endTurnIfStillMine(db, 0, '{}', ['stale']);
  expect(await db.query(`select from alert_delivery where alert = 'stale'`)).toEqual([]);
  expect(await db.query(`select from alert_watch where memory = '{}'`)).toEqual([]);
});

test('a test says whether it arrived, and the URL is never shown or stored in the clear', async () => {
  expect((await app.api.post(`/alerts/channels/${channels.signed.id}/test`)).status).toBe(204);
  expect(heard('test')).toHaveLength(1);
  const refused = await app.api.post(`/alerts/channels/${channels.gone.id}/test`);
  expect(refused.body).toMatchObject({ status: 502, detail: expect.stringContaining('answered 404') });

  const channelOf = async (name) =>
    (await app.api(listAlertChannels)).items.find((each) => each.name === name);
  expect(await channelOf('gone')).toMatchObject({
    lastDeliveredAt: null,
    failingSince: expect.any(String),
    lastError: expect.stringContaining('answered 404'),
  });
  expect(await channelOf('flaky')).toMatchObject({ lastDeliveredAt: expect.any(String), failingSince: null });

  const stored = await app.context.db.query('select * from alert_channel');
  const shown = await Promise.all(
    [listAlertChannels, listAlertDeliveries, listAudit].map((route) => app.api(route)),
  );
  expect(JSON.stringify([refused.text, stored, shown, app.logs])).not.toMatch(/private-part|whsec_/);
});

test('after a restart nothing is announced again, and what was pending arrives', async () => {
  const { items: before } = await app.api(listAlertDeliveries);
  const pending = before.filter(({ channel, status }) => channel === 'down' && status === 'PENDING');
  expect(pending).not.toEqual([]);
  await app.stop();
  outside.on('/down', 200);

  const { api, context, close } = await startTestApp({ database: app.database });
  onTestFinished(close);
  await context.db.query('update alert_delivery set due_at = now()');
  const [{ turn }] = await context.db.query('update alert_watch set due_at = now() returning turn');
  const hasLooked = async () =>
    (await context.db.query('select from alert_watch where turn > $1', [turn + 1])).length;
  await eventually(hasLooked).toBe(1);
  const delivered = pending.map(({ id }) => expect.objectContaining({ id, status: 'DELIVERED' }));
  await eventually(async () => (await api(listAlertDeliveries)).items).toEqual(
    expect.arrayContaining(delivered),
  );
  expect((await api(listAlertDeliveries)).items).toHaveLength(before.length);
});
