import { expect, onTestFinished, test } from 'vitest';
import { getRetention, setRetention } from '@/lib/contracts/retention';
import { startRun } from '@/lib/contracts/runs';
import { clock } from '@/lib/core/clock';
import { DAY_MS } from '@/lib/core/time-spans';
import { inLongTransaction } from '@/lib/db/connect';
import { migrate, readMigrations } from '@/lib/db/migrate';
import { readConsoleUrl } from '@/lib/features/access/links';
import { Retention } from '@/lib/features/retention/retention';
import { keyCheckOf } from '@/lib/features/secrets/change-key';
import { deriveKey } from '@/lib/features/secrets/secret-key';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { call, publish } from '@/lib/testing/runs';
import { storeRuns } from '@/lib/testing/stored-runs';
import { startTestApp, type TestApp } from '@/lib/testing/test-app';

const SEAWALL_SECRET_KEY = 'the-key-of-this-installation';

async function createInstallation({ blank = false } = {}) {
  const database = await createTestDatabase({ blank });
  onTestFinished(database.drop);
  async function startServer(env: Record<string, string> = {}) {
    const app = await startTestApp({ database, env: { SEAWALL_SECRET_KEY, ...env } });
    onTestFinished(app.close);
    return app;
  }
  return { database, startServer };
}

async function sweep({ context }: TestApp) {
  const retention = new Retention(context.db);
  while (await retention.removeBatch(clock.now()));
}

test('a second server with a shorter retention, or with none, keeps a keyed run and charges once', async () => {
  const { startServer } = await createInstallation();
  const payments = await startDestination();
  onTestFinished(payments.close);
  const first = await startServer({ SEAWALL_RETENTION_DAYS: '365' });
  const workflow = await publish(first.api, { charge: call(payments.on('/charge', 200)) });
  const charge = ({ api }: TestApp) =>
    api(startRun, { query: { wait: 30 }, body: { workflow, key: 'inv-1' } });
  const { id } = await charge(first);
  await first.context.db.query(`update run set ended_at = now() - interval '100 days'`);

  const shorter = await startServer({ SEAWALL_RETENTION_DAYS: '1' });
  for (const server of [shorter, await startServer()]) {
    await sweep(server);
    expect(await charge(server)).toMatchObject({ id });
    expect(await server.api(getRetention, {})).toMatchObject({ days: 365 });
  }
  expect(payments.arrivals).toHaveLength(1);
  expect(shorter.logs.join()).toContain('SEAWALL_RETENTION_DAYS=1 has no effect');
});

test('the variable lengthens the retention, until an admin has set it', async () => {
  const { startServer } = await createInstallation();
  const { api } = await startServer();
  await startServer({ SEAWALL_RETENTION_DAYS: '90' });
  expect(await api(getRetention, {})).toEqual({ days: 90, setBy: null });
  expect((await api.get('/audit?q=retention')).body.items).toMatchObject([{ actor: 'seawall' }]);

  await api(setRetention, { body: { days: 7, allowShorter: true } });
  await startServer({ SEAWALL_RETENTION_DAYS: '90' });
  expect(await api(getRetention, {})).toMatchObject({ days: 7 });
});

test('an installation of 0.1.0 loses no run and no public address, whichever process upgrades it', async () => {
  const { database, startServer } = await createInstallation({ blank: true });
  await inLongTransaction(database.options, async (sql) => {
    await migrate(sql, readMigrations().slice(0, 8));
    await sql.query(`insert into installation values (1, $1, 'https://seawall.example.com')`, [
      keyCheckOf(deriveKey(SEAWALL_SECRET_KEY)),
    ]);
    await storeRuns(sql, [{ created_at: clock.now() - 300 * DAY_MS }]);
  });

  for (const SEAWALL_RETENTION_DAYS of ['', '7', '365']) {
    const server = await startServer({ SEAWALL_RETENTION_DAYS });
    await sweep(server);
    expect(await server.context.db.query('select from run')).toHaveLength(1);
    expect(server.logs.join()).toContain('No run is removed until an admin sets');
    expect(await readConsoleUrl(server.context.db)).toBe('https://seawall.example.com');
  }
});

test('only a public address replaces a public address in links', async () => {
  const { startServer } = await createInstallation();
  const { context, url } = await startServer();
  expect(await readConsoleUrl(context.db)).toBe(url);
  await startServer({ SEAWALL_PUBLIC_URL: 'http://seawall.internal' });
  await startServer();
  expect(await readConsoleUrl(context.db)).toBe('http://seawall.internal');
  await startServer({ SEAWALL_PUBLIC_URL: 'https://seawall.example.com' });
  expect(await readConsoleUrl(context.db)).toBe('https://seawall.example.com');
});
