import { readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { listAudit } from '@/lib/contracts/audit';
import { listSecrets, listVariables } from '@/lib/contracts/secrets';
import { openDatabase } from '@/lib/db/open-database';
import { unseal } from '@/lib/engine/vault/seal';
import { changeSecretKey, openSecretKey } from '@/lib/features/secrets/secret-key';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { startTestApp } from '@/lib/testing/test-app';
import { readConfig } from './config';

const app = forThisFile(startTestApp);

test('a secret is stored sealed to its name, and comes back through no call', async () => {
  for (const value of ['an old value', 'sk_live_é'])
    expect((await app.api.put('/secrets/PAYMENTS', { value })).status).toBe(204);
  const [{ sealed }] = await app.context.db.query('select sealed from secret');
  expect(unseal(app.context.secretKey, 'PAYMENTS', sealed)).toBe('sk_live_é');
  expect(() => unseal(app.context.secretKey, 'OTHER', sealed)).toThrow();

  const listed = await app.api(listSecrets);
  expect(listed.items).toEqual([
    { name: 'PAYMENTS', updatedBy: 'admin token', updatedAt: expect.any(String) },
  ]);
  expect(JSON.stringify([sealed, await app.api(listAudit), app.logs])).not.toContain('sk_live');
  expect((await app.api.put('/secrets/my-key', { value: 'x' })).body.detail).toMatch(
    /^name: must be letters/,
  );
  expect([
    (await app.api.delete('/secrets/PAYMENTS')).status,
    (await app.api.delete('/secrets/PAYMENTS')).status,
  ]).toEqual([204, 404]);
});

test('the next run sees a changed variable', async () => {
  await app.api.post('/workflows', {
    name: 'where',
    vertices: { host: { type: 'TRANSFORM', config: { value: '{{ vars.HOST }}' } } },
  });
  for (const value of ['staging', 'production']) {
    await app.api.put('/variables/HOST', { value });
    expect((await app.api.post('/runs?wait=30', { workflow: 'where' })).body.steps.host.output).toBe(value);
  }
  expect((await app.api(listVariables)).items).toMatchObject([{ name: 'HOST', value: 'production' }]);
});

test('the generated key is private, works as the variable, and no other key does', async () => {
  const { db, secretKey } = app.context;
  const open = (env) => openSecretKey(db, readConfig({ ...app.database.env, ...env }));
  const file = join(app.database.env.SEAWALL_DATA_DIR, 'secret.key');
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await open({})).toEqual(secretKey);
  expect(await open({ SEAWALL_SECRET_KEY: readFileSync(file, 'utf8') })).toEqual(secretKey);
  await expect(open({ SEAWALL_SECRET_KEY: 'some other key' })).rejects.toThrow(
    'in SEAWALL_SECRET_KEY is wrong',
  );
  renameSync(file, `${file}.lost`);
  await expect(open({})).rejects.toThrow('There is no secret key');
  expect(() => statSync(file)).toThrow();
  renameSync(`${file}.lost`, file);
});

test('a taken port is named', async () => {
  const { port } = new URL(app.url);
  await expect(startTestApp({ database: app.database, env: { PORT: port } })).rejects.toThrow(
    `port ${port}: another program`,
  );
});

test('metrics count runs and requests, by route and not by URL', async () => {
  // Requests are counted for the whole process, which other test files share.
  const notFound = (text) =>
    Number(/_count\{method="GET",route="\/runs\/:id",status="404"\} (\d+)\n/.exec(text)?.[1] ?? 0);
  const before = notFound((await app.api.get('/metrics')).text);
  await app.api.get('/runs/not-a-run');
  const { text, headers } = await app.api.get('/metrics');
  expect(headers.get('content-type')).toContain('text/plain; version=0.0.4');
  expect(text).toContain('seawall_runs{workflow="where",status="SUCCEEDED"} 2\n');
  expect(notFound(text)).toBe(before + 1);
  expect(text).toContain('process_resident_memory_bytes');
  expect(text + app.logs.join()).not.toContain('not-a-run');
});

test('the key can be changed with everything kept, or replaced when it is lost', async () => {
  const { database } = app;
  const receiver = await startDestination();
  onTestFinished(receiver.close);
  await app.api.put('/secrets/KEPT', { value: 'a kept value' });
  const channel = (
    await app.api.post('/alerts/channels', { name: 'pager', format: 'slack', url: receiver.url })
  ).body;
  const config = readConfig(database.env);
  await expect(changeSecretKey(app.context.db, config, 'second key')).rejects.toThrow('Stop every server');

  await app.stop();
  const db = await openDatabase(database.options);
  await changeSecretKey(db, config, 'second key\n');
  await expect(openSecretKey(db, config)).rejects.toThrow('is wrong');
  await db.close();

  const next = await startTestApp({ database, env: { SEAWALL_SECRET_KEY: 'second key' } });
  onTestFinished(next.close);
  const { context, api } = next;
  const [{ sealed }] = await context.db.query('select sealed from secret');
  expect(unseal(context.secretKey, 'KEPT', sealed)).toBe('a kept value');
  expect((await api.post(`/alerts/channels/${channel.id}/test`)).status).toBe(204);

  await context.engine.stop();
  expect(await changeSecretKey(context.db, config, 'third key', true)).toEqual({
    secrets: ['KEPT'],
    alertChannels: ['pager'],
  });
  await openSecretKey(context.db, { ...config, secretKey: 'third key' });
  expect((await api.get('/runs/counts')).body.SUCCEEDED).toBe(2);
});
