import { createHmac, randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { clock } from '@/lib/core/clock';
import { createApiClient } from '@/lib/testing/api-client';
import { eventually } from '@/lib/testing/eventually';
import { forThisFile } from '@/lib/testing/for-this-file';
import { recover, runToEnd } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';
import { fireSchedules } from './fire-schedules';
import { pauseSchedule } from './pause-schedule';
import { claimFiring, forgetMissedFirings, listDue } from './queries';

const KEY = Buffer.from('a signing key for these tests');
const ECHO = { echo: { type: 'TRANSFORM', config: { value: '{{ input }}' } } };

const app = forThisFile(startTestApp);
beforeAll(async () => {
  await app.api.put('/secrets/HOOK', { value: `whsec_${KEY.toString('base64')}` });
});

async function publish(name, triggers, rest = {}) {
  const { status, text, body } = await app.api.post('/workflows', {
    name,
    triggers,
    vertices: ECHO,
    ...rest,
  });
  expect(status, text).toBe(201);
  return body.version;
}
const runsOf = async (workflow) => (await app.api.get(`/runs?workflow=${workflow}`)).body.items.reverse();
const keysOf = async (workflow) => (await runsOf(workflow)).map(({ key }) => key);
const triggersOf = async (workflow) => (await app.api.get(`/workflows/${workflow}/triggers`)).body;

describe('schedules', () => {
  // Each test plays the workers' part with a clock set to a year of its own, far ahead.
  let year = 2100;
  const at = (time) => new Date(`${year}-${time}Z`);
  const cron = (expression, rest) => ({ tick: { type: 'cron', cron: expression, ...rest } });
  const fireAt = (time, workers = 1) =>
    Promise.all(Array.from({ length: workers }, () => fireSchedules(app.context, at(time))));

  async function schedule(name, triggers, rest) {
    year++;
    await publish(name, triggers, rest);
    await triggersOf(name);
  }

  async function deploy(name, version, plan) {
    const { id } = (await app.api.post(`/workflows/${name}/deployments`, { version, ...plan })).body;
    return async () => (await app.api.get(`/deployments/${id}`)).body;
  }

  test('many workers start one run, for the latest of the missed firings', async () => {
    const input = { day: "{{ timestamp(trigger.scheduledAt).date('America/New_York') }}" };
    await schedule('nightly', cron('30 22 * * *', { timezone: 'America/New_York', input }));
    await fireAt('01-10T12:00', 5);
    await fireAt('01-10T12:01', 5);
    expect(await runsOf('nightly')).toMatchObject([
      { trigger: 'cron', key: `cron:tick:${year}-01-10T03:30:00Z`, input: { day: `${year}-01-09` } },
    ]);
    expect((await triggersOf('nightly')).schedules).toMatchObject([
      { nextAt: at('01-11T03:30').toISOString(), last: { result: 'started' } },
    ]);
  });

  test('a firing is skipped, and audited, while the last run is going', async () => {
    await schedule('slow', cron('@daily'), {
      vertices: { hold: { type: 'WAIT', config: { signal: 'go' } } },
    });
    await fireAt('01-01T00:00');
    await fireAt('01-02T00:00', 3);
    const [first, ...others] = await runsOf('slow');
    expect(others).toEqual([]);
    expect((await triggersOf('slow')).schedules[0].last).toMatchObject({
      result: 'overlapped',
      runId: first.id,
    });
    const audit = (await app.api.get('/audit')).body.items;
    expect(
      audit.filter(({ action, subject }) => action === 'schedule.skip' && subject === 'slow'),
    ).toHaveLength(1);

    await app.api.post(`/runs/${first.id}/signals/go`);
    await eventually(async () => (await runsOf('slow'))[0].status).toBe('SUCCEEDED');
    await fireAt('01-03T00:00');
    expect(await runsOf('slow')).toHaveLength(2);
  });

  test('a firing whose worker died after claiming it still starts', async () => {
    await schedule('orphan', cron('@daily'));
    const due = (await listDue(app.context.db, at('01-01T00:00'))).find(
      ({ workflow }) => workflow === 'orphan',
    );
    await claimFiring(app.context.db, due, {
      at: at('01-01T00:00'),
      result: 'starting',
      nextAt: at('01-02T00:00'),
    });
    await eventually(() => keysOf('orphan')).toEqual([`cron:tick:${year}-01-01T00:00:00Z`]);
  });

  test('a restored schedule does not make up a firing that may have run since the backup', async () => {
    await schedule('restored', cron('0 0 29 2 *'));
    await app.context.db.transaction(async (sql) => {
      await sql.query("update schedule set next_at = '2020-02-29Z' where workflow = 'restored'");
      await forgetMissedFirings(sql);
    });
    const [{ nextAt }] = (await triggersOf('restored')).schedules;
    await fireSchedules(app.context);
    expect(Date.parse(nextAt)).toBeGreaterThan(clock.now());
    expect(await runsOf('restored')).toEqual([]);
  });

  test('an edit applies once it is live, and the old schedule stops', async () => {
    await schedule('edited', cron('0 1 1 1 *', { missed: 'skip' }));
    const version = await publish('edited', cron('0 2 1 1 *', { missed: 'skip' }));
    expect((await triggersOf('edited')).schedules[0].cron).toBe('0 1 1 1 *');
    await eventually(await deploy('edited', version, { stages: [100] })).toMatchObject({
      status: 'PROMOTED',
    });
    await eventually(async () => (await triggersOf('edited')).schedules[0].cron).toBe('0 2 1 1 *');
    await fireAt('01-01T01:00');
    await fireAt('01-01T02:00');
    expect(await keysOf('edited')).toEqual([`cron:tick:${year}-01-01T02:00:00Z`]);
  });

  test('a pause outlasts a version that lacks the schedule', async () => {
    await schedule('resting', cron('@daily'));
    await app.api.patch('/workflows/resting/triggers/tick', { paused: true });
    const goLive = async (version) => {
      await eventually(await deploy('resting', version, { stages: [100] })).toMatchObject({
        status: 'PROMOTED',
      });
      await app.context.catalog.refresh();
      return (await triggersOf('resting')).schedules;
    };
    const stale = Object.create(app.context.catalog);
    const routing = await stale.routing('resting');
    stale.routing = async () => routing;
    expect(await goLive(await publish('resting', {}))).toEqual([]);
    await expect(
      pauseSchedule({ ...app.context, catalog: stale }, { workflow: 'resting', name: 'tick' }, false, 'test'),
    ).rejects.toMatchObject({ status: 404 });
    expect(await goLive(1)).toMatchObject([{ name: 'tick', paused: true }]);
    await fireAt('01-01T00:00');
    expect(await keysOf('resting')).toEqual([]);

    await app.api.patch('/workflows/resting/triggers/tick', { paused: false });
    await fireAt('01-02T00:00');
    expect(await keysOf('resting')).toEqual([`cron:tick:${year}-01-02T00:00:00Z`]);
  });

  test('a version being deployed cannot lose a firing by refusing its input', async () => {
    await schedule('strict', cron('@daily', { overlap: 'allow' }));
    const version = await publish('strict', {}, { inputSchema: { required: ['other'] } });
    await eventually(await deploy('strict', version, { stages: [99, 100] })).toMatchObject({ percent: 99 });
    await fireAt('01-01T00:00');
    expect(await runsOf('strict')).toMatchObject([{ version: 1 }]);
  });

  test("EventBridge's daily noon is refused, and a stored one stops and says why", async () => {
    const definition = { name: 'misread', triggers: cron('0 12 * * ? *'), vertices: ECHO };
    const refused = await app.api.post('/workflows', definition);
    expect(refused.status).toBe(400);
    expect(refused.body.issues).toMatchObject([
      { path: 'triggers.tick.cron', message: expect.stringContaining('write "0 12 * * *"') },
    ]);

    // As release 0.1.0 left it: stored, and due at twelve past some hour.
    await publish('misread', {});
    await triggersOf('misread');
    const { db, catalog } = app.context;
    await db.query(
      `insert into workflow_version select (jsonb_populate_record(v, jsonb_build_object('version', 2, 'definition', $1::text))).*
       from workflow_version v where workflow = 'misread'`,
      [JSON.stringify(definition)],
    );
    year++;
    await db.query(
      `with live as (update workflow set live_version = 2 where name = 'misread'),
       source as (update schedule_source set version = 2 where workflow = 'misread')
       insert into schedule (workflow, name, timing, next_at) values ('misread', 'tick', '0 12 * * ? * UTC', $1)`,
      [at('01-01T00:12')],
    );
    await catalog.refresh();
    await fireAt('01-01T00:12');
    await fireAt('01-01T01:12');
    expect(await runsOf('misread')).toEqual([]);
    const advice = expect.stringContaining('write "0 12 * * *"');
    expect((await triggersOf('misread')).schedules).toMatchObject([
      { nextAt: null, warning: advice, last: { result: 'refused', at: at('01-01T00:12').toISOString() } },
    ]);
    const audit = (await app.api.get('/audit')).body.items;
    expect(audit).toContainEqual(expect.objectContaining({ subject: 'misread', reason: advice }));
    expect(await runToEnd(app.api, 'misread')).toMatchObject({ status: 'SUCCEEDED', version: 2 });
  });

  test('the engine fires by itself, until the schedule is paused', async () => {
    await publish('often', cron('* * * * * *'));
    await eventually(async () => (await runsOf('often'))[0]?.status).toBe('SUCCEEDED');
    expect((await app.api.patch('/workflows/often/triggers/tick', { paused: true })).status).toBe(204);
    await fireAt('06-01T00:00');
    expect((await keysOf('often')).filter((key) => key.includes(`${year}-06-01`))).toEqual([]);
    expect((await triggersOf('often')).schedules).toMatchObject([{ paused: true, nextAt: null }]);
  });
});

describe('webhooks', () => {
  beforeAll(async () => {
    await publish('hooked', {
      paid: { type: 'webhook', secret: 'HOOK' },
      unset: { type: 'webhook', secret: 'NONE' },
    });
    await publish(
      'typed',
      { paid: { type: 'webhook', secret: 'HOOK' } },
      { inputSchema: { required: ['id'] } },
    );
  });

  function deliver(
    body,
    { path = 'hooked/paid', id = randomUUID(), age = 0, signed = body, type = 'application/json' } = {},
  ) {
    const time = Math.floor(clock.now() / 1000) - age;
    const signature = createHmac('sha256', KEY).update(`${id}.${time}.`).update(signed).digest('base64');
    return createApiClient(app.url, {}).post(`/webhooks/${path}`, body, {
      'content-type': type,
      'webhook-id': id,
      'webhook-timestamp': String(time),
      'webhook-signature': `v1,b2xkIGtleQ== v1,${signature}`,
    });
  }

  test.each([
    ['odd spacing', '{ "id" :\r\n\t9007199254740993 }\n', undefined, { id: 9007199254740993n }],
    [
      'a declared charset',
      Buffer.from('{"name":"Zoë"}', 'latin1'),
      'application/json; charset=iso-8859-1',
      { name: 'Zoë' },
    ],
    ['bytes that are not UTF-8', Buffer.from([0xff, 0xfe, 0]), undefined, { base64: '//4A' }],
    ['windows-1252', Buffer.from([0x80, 0x35]), 'text/plain; charset=windows-1252', { text: '€5' }],
    [
      'XML whose prolog names its charset',
      Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?><a>ü</a>', 'latin1'),
      'application/xml',
      { text: '<?xml version="1.0" encoding="ISO-8859-1"?><a>ü</a>' },
    ],
    ['text', 'a=1', 'text/plain', { text: 'a=1' }],
  ])('verifies %s on the raw bytes', async (_name, body, type, input) => {
    const { status, body: answer } = await deliver(body, { type });
    expect(status).toBe(201);
    expect((await app.api.get(`/runs/${answer.id}`)).body).toMatchObject({ trigger: 'webhook', input });
  });

  test('redeliveries, even at once, make one run', async () => {
    const id = 'long'.repeat(1000);
    const answers = await Promise.all([0, 1, 2, 3].map((age) => deliver('{}', { id, age })));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 200, 201]);
    expect(new Set(answers.map(({ body }) => body.id)).size).toBe(1);
  });

  test('a known key gives its run, though the schema refuses the input', async () => {
    const delivery = { path: 'typed/paid', id: 'again' };
    const { id } = (await deliver('{"id":1}', delivery)).body;
    expect(await deliver('{}', delivery)).toMatchObject({ status: 200, body: { id } });

    const workflow = 'typed';
    const known = { key: 'webhook:paid:again', input: {} };
    const unknown = { key: 'other', input: {} };
    const good = { key: 'good', input: { id: 2 } };
    expect(await app.api.post('/runs?wait=10', { workflow, ...known })).toMatchObject({
      status: 200,
      body: { id, status: 'SUCCEEDED' },
    });
    expect((await app.api.post('/runs', { workflow, ...unknown })).status).toBe(400);

    const batch = async (...runs) => (await app.api.post('/runs/batch', { workflow, runs })).body;
    expect((await batch(known, good, unknown)).detail).toBe('runs[2].input.id: is required');
    expect(await keysOf(workflow)).toEqual([known.key]);
    expect((await batch(known)).ids).toEqual([id]);
    expect((await batch(known, good, known)).ids).toEqual([id, (await runsOf(workflow))[1].id, id]);
  });

  test('what is not signed right starts nothing, and learns nothing', async () => {
    const before = await keysOf('hooked');
    const faults = [
      { signed: '{ }' },
      { age: 400 },
      { age: -400 },
      { path: 'hooked/unset' },
      { path: 'hooked/no' },
      { path: 'no/paid' },
    ];
    const answers = await Promise.all(faults.map((fault) => deliver('{}', fault)));
    expect([...new Set(answers.map(({ text }) => text))]).toEqual([expect.stringContaining('"status":401')]);
    expect(await keysOf('hooked')).toEqual(before);
    expect((await triggersOf('hooked')).webhooks).toMatchObject([
      { url: `${app.url}/api/v1/webhooks/hooked/paid`, fault: null },
      { fault: expect.stringContaining('not set') },
    ]);
  });

  test('a signed body must still be usable', async () => {
    expect((await deliver('{}', { path: 'typed/paid' })).body.detail).toBe('input.id: is required');
    expect((await deliver('{"a":')).body.detail).toContain('Not valid JSON');
    expect((await deliver(' '.repeat(1024 * 1024 + 1))).status).toBe(413);
  });
});

test('inputSchema also guards loops and Start over', async () => {
  const vertices = { check: { type: 'ASSERT', config: { that: false } } };
  await publish('guarded', {}, { inputSchema: { required: ['id'] }, vertices });
  await publish(
    'looping',
    {},
    { vertices: { each: { type: 'FOR_EACH', config: { items: [{}], workflow: 'guarded' } } } },
  );
  expect((await runToEnd(app.api, 'looping')).error.message).toContain('id: is required');

  const { id } = await runToEnd(app.api, 'guarded', { id: 1 });
  await expect(recover(app.api, { action: 'start_over', runIds: [id], input: { other: 1 } })).rejects.toThrow(
    'id: is required',
  );
  expect(await runsOf('guarded')).toMatchObject([{ id, status: 'FAILED' }]);
});
