import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { bearer } from '@/lib/contracts/call-route';
import { createApiClient } from '@/lib/testing/api-client';
import { GOOD } from '@/lib/testing/deployments';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { publish, readRun, runToEnd, until, whenEnded } from '@/lib/testing/runs';
import { tokenOf } from '@/lib/testing/sessions';
import { startTestApp } from '@/lib/testing/test-app';
import { idempotency } from '.';

const app = forThisFile(startTestApp);
const outside = forThisFile(startDestination);

const newKey = () => ({ 'idempotency-key': randomUUID() });
const wait = (...after) => ({ type: 'WAIT', config: { signal: 'approve' }, after });
const storedKeys = () => app.context.db.query('select * from idempotency_key order by id');

test('one signal posted twice is one approval', async () => {
  const workflow = await publish(app.api, { first: wait(), second: wait('first') });
  const { id } = (await app.api.post('/runs', { workflow })).body;
  const key = newKey();
  const approve = () => app.api.post(`/runs/${id}/signals/approve`, { approved: true }, key);
  const answers = [await approve(), await approve()];
  expect(answers.map(({ status, headers }) => [status, headers.get('idempotent-replayed')])).toEqual([
    [202, null],
    [202, 'true'],
  ]);
  await until(async () => (await readRun(app.api, id)).steps.second.status === 'WAITING');
  expect((await readRun(app.api, id)).signals).toHaveLength(1);
});

test('a repeat that overtakes a start with ?wait waits for the same run', async () => {
  const workflow = await publish(app.api, { approval: wait() });
  const key = newKey();
  const start = () => app.api.post('/runs?wait=50', { workflow }, key);
  const listed = async () => (await app.api.get(`/runs?workflow=${workflow}`)).body.items;
  const first = start();
  const { id } = await until(async () => (await listed())[0]);
  const second = start();
  await app.api.post(`/runs/${id}/signals/approve`, {});
  expect(await first).toMatchObject({ status: 201, body: { id, status: 'SUCCEEDED' } });
  expect(await second).toMatchObject({ status: 201, text: (await first).text });
  expect(await listed()).toHaveLength(1);
});

test('a key belongs to its caller, and not to a later token of the same name', async () => {
  const workflow = await publish(app.api, GOOD);
  const key = newKey();
  const ids = [(await app.api.post('/runs', { workflow }, key)).body.id];
  for (let made = 0; made < 2; made++) {
    const { id, token } = (await app.api.post('/tokens', { name: 'billing', role: 'operator' })).body;
    ids.push((await createApiClient(app.url, bearer(token)).post('/runs', { workflow }, key)).body.id);
    await app.api.delete(`/tokens/${id}`);
  }
  expect(new Set(ids).size).toBe(3);
});

test('the same key with another body, query or route is refused with the cause', async () => {
  const workflow = await publish(app.api, GOOD);
  const key = newKey();
  await app.api.post('/runs', { workflow, input: 1 }, key);
  for (const [path, body] of [
    ['/runs', { workflow, input: 2 }],
    ['/runs?wait=1', { workflow, input: 1 }],
    ['/tokens', { name: 'never', role: 'viewer' }],
  ]) {
    expect(await app.api.post(path, body, key)).toMatchObject({
      status: 422,
      body: { detail: expect.stringContaining('another method, URL or body') },
    });
  }
  expect((await app.api.get(`/runs?workflow=${workflow}`)).body.items).toHaveLength(1);
});

test.each(['', 'x'.repeat(256), 'clé'])('the key "%.10s" is refused', async (key) => {
  const { status, body } = await app.api.put('/variables/A', { value: 'a' }, { 'idempotency-key': key });
  expect([status, body.issues[0].path]).toEqual([400, 'Idempotency-Key']);
});

test('a refusal, a dry run and a request with no key store nothing', async () => {
  const key = newKey();
  const { id } = await runToEnd(app.api, await publish(app.api, GOOD));
  const recovery = (await app.api.post('/recoveries', { action: 'retry', runIds: [id] })).body;
  await until(async () => (await app.api.get(`/recoveries/${recovery.id}`)).body.status !== 'RUNNING');
  const before = await storedKeys();
  const answers = [
    await app.api.post('/runs', { workflow: 'later' }, key),
    await app.api.delete('/variables/ABSENT', undefined, key),
    // This refusal comes after a transaction that changed nothing.
    await app.api.post(`/recoveries/${recovery.id}/pause`, undefined, key),
    await app.api.post('/recoveries', { action: 'retry', runIds: [id], dryRun: true }, key),
    await app.api.post('/workflows', { name: 'later', vertices: GOOD }),
  ];
  expect(answers.map(({ status }) => status)).toEqual([404, 404, 409, 200, 201]);
  expect(await storedKeys()).toEqual(before);
  expect((await app.api.post('/runs', { workflow: 'later' }, key)).status).toBe(201);
});

test('a success that changed nothing is not carried out later by its repeat', async () => {
  const workflow = await publish(app.api, GOOD);
  const { id } = (await app.api.post('/runs', { workflow, key: 'order-1' })).body;
  await whenEnded(app.api, id);
  const key = newKey();
  const again = () => app.api.post('/runs', { workflow, key: 'order-1' }, key);
  const first = await again();
  await app.context.db.query('update run set key = null where id = $1', [id]);
  expect(await again()).toMatchObject({ status: 200, text: first.text });
});

test('a failed test alert, which may have arrived, is not sent again', async () => {
  const url = outside.on('/flaky', 'reset', 200);
  const { id } = (await app.api.post('/alerts/channels', { name: 'flaky', format: 'slack', url })).body;
  const key = newKey();
  const send = async () => (await app.api.post(`/alerts/channels/${id}/test`, undefined, key)).status;
  expect([await send(), await send()]).toEqual([502, 502]);
  expect(outside.arrivalsAt('/flaky')).toHaveLength(1);
});

test('a new token and a password link are not stored in clear', async () => {
  const { token } = (await app.api.post('/tokens', { name: 'new', role: 'viewer' }, newKey())).body;
  const person = { name: 'New', email: 'new@example.com', role: 'viewer' };
  const { link } = (await app.api.post('/users', person, newKey())).body;
  const rows = await storedKeys();
  const readable = JSON.stringify(rows) + rows.map(({ sealed }) => Buffer.from(sealed, 'base64')).join();
  expect(readable).not.toContain(token);
  expect(readable).not.toContain(tokenOf(link));
});

test('a key is free again after 24 hours, and its row is removed', async () => {
  const workflow = await publish(app.api, GOOD);
  const key = newKey();
  const start = async () => (await app.api.post('/runs', { workflow }, key)).body.id;
  const age = (by) =>
    app.context.db.query(`update idempotency_key set expires_at = expires_at - $1::interval`, [by]);
  const first = await start();
  await age('23 hours 50 minutes');
  expect(await start()).toBe(first);
  await age('10 minutes');
  const second = await start();
  expect(second).not.toBe(first);
  for (const job of idempotency.jobs(app.context)) await job.run();
  expect(await storedKeys()).toHaveLength(1);
  expect(await start()).toBe(second);
});
