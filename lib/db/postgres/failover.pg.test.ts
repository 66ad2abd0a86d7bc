import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startDestination } from '@/lib/testing/destination';
import { startPostgres, type ThrowawayPostgres } from '@/lib/testing/postgres';
import { call, publish, startMany, until, whenAllEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';
import { connect, inLongTransaction } from '../connect';
import { openDatabase } from '../open-database';
import { createPool } from '../pool';

const urlOf = (...servers: { port: number }[]) =>
  `postgres://postgres@${servers.map(({ port }) => `127.0.0.1:${port}`).join()}/postgres`;

const PORT = 'select inet_server_port() as port';

async function portReached(databaseUrl: string) {
  const options = { databaseUrl, dataDir: '', wait: false };
  return (await inLongTransaction(options, (sql) => sql.query<any>(PORT)))[0].port;
}

/** On that server, whatever its role. */
function administer({ url }: ThrowawayPostgres, statement: string) {
  const pool = createPool({ connectionString: url });
  return pool.query(statement).finally(() => pool.end());
}

async function reconfigure(server: ThrowawayPostgres, setting: string) {
  await administer(server, `alter system set ${setting}`);
  await administer(server, 'select pg_reload_conf()');
}

async function startPair() {
  const primary = await startPostgres();
  onTestFinished(primary.remove);
  const standby = await startPostgres({ standbyOf: primary });
  onTestFinished(standby.remove);
  return { primary, standby };
}

test('a standby is passed over, waited out, and used once promoted, with no write lost or repeated', async () => {
  const { primary, standby } = await startPair();
  await reconfigure(primary, `synchronous_standby_names = '*'`);
  const both = urlOf(standby, primary);
  for (const query of ['', '?target_session_attrs=read-write', '?target_session_attrs=primary']) {
    expect(await portReached(both + query)).toBe(primary.port);
  }
  await expect(portReached(standby.url)).rejects.toThrow('it is a read-only standby');

  const { api, close } = await startTestApp({ env: { DATABASE_URL: both } });
  onTestFinished(close);
  const payments = await startDestination();
  onTestFinished(payments.close);
  let answerCharges!: (status: number) => void;
  const answer = new Promise<number>((resolve) => (answerCharges = resolve));
  const workflow = await publish(api, {
    charge: call(payments.on('/charge', () => answer)),
    receipt: call(payments.on('/receipt', 200), {}, { after: ['charge'] }),
  });
  await startMany(api, workflow, 5);
  await payments.waitFor('/charge', 5);

  await primary.stop('immediate');
  answerCharges(200);
  const log = { warn: vi.fn() };
  const starting = openDatabase({ databaseUrl: both, dataDir: '', log });
  await until(() => log.warn.mock.calls.length > 0);
  expect(log.warn.mock.calls[0]![0].reason).toMatch(/it is a read-only standby; .*ECONNREFUSED/);
  expect((await api.get('/health')).status).toBe(503);
  expect(payments.arrivalsAt('/receipt')).toEqual([]);

  await standby.promote();
  const started = await starting;
  expect(await started.query(PORT).finally(started.close)).toEqual([{ port: standby.port }]);
  expect(await whenAllEnded(api, workflow)).toMatchObject({ SUCCEEDED: 5 });
  expect(payments.arrivals).toHaveLength(10);
  await until(async () => (await api.get('/health')).status === 200);
});

test('no connection stays on a former primary that is still up, read-only', async () => {
  const { primary, standby } = await startPair();
  const db = await openDatabase({ databaseUrl: urlOf(primary, standby), dataDir: '' });
  onTestFinished(db.close);
  const write = () => db.commits.query('update catalog set epoch = epoch').catch(() => false);
  await write();
  expect(await db.reports.query(PORT)).toEqual([{ port: primary.port }]);
  await until(() => administer(standby, 'select from catalog').catch(() => false));

  await reconfigure(primary, 'default_transaction_read_only = on');
  await until(async () => !(await write()));
  await standby.promote();
  await until(write);
  expect(await db.reports.query(PORT)).toEqual([{ port: standby.port }]);
});

test('a host that never answers costs its timeout once', async () => {
  let attempts = 0;
  const silent = createServer((socket) => (attempts++, socket.resume())).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  onTestFinished(() => void silent.close());
  const live = { port: Number(new URL(process.env.SEAWALL_TEST_POSTGRES!).port) };
  const databaseUrl = `${urlOf(silent.address() as AddressInfo, live)}?connect_timeout=2`;

  const { openPool, close } = await connect({ databaseUrl, dataDir: '', wait: false });
  const { rows } = await openPool({ postgres: 1, embedded: 0, silenceMs: 0 }).query(PORT).finally(close);
  expect({ rows, attempts }).toEqual({ rows: [live], attempts: 1 });
});
