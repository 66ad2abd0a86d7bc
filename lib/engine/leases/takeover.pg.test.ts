import { mkdtempSync, rmSync, writeFileSync, chmodSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openDatabase } from '@/lib/db/open-database';
import { startChild } from '@/lib/testing/child-process';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { freePort } from '@/lib/testing/free-port';
import { startPostgres } from '@/lib/testing/postgres';
import { findProgram, lacks, unprivilegedUser } from '@/lib/testing/programs';
import {
  call,
  publish,
  readRun,
  recover,
  runToEnd,
  startMany,
  until,
  whenAllEnded,
  whenEnded,
} from '@/lib/testing/runs';
import { startServerProcess } from '@/lib/testing/server-process';
import { startTcpProxy } from '@/lib/testing/tcp-proxy';
import { startTestApp } from '@/lib/testing/test-app';
import { testClock } from '@/lib/testing/test-clock';

const SEAWALL_SECRET_KEY = 'one-key-for-every-worker';
// One test runs a PostgreSQL of its own beside the others.
testClock.keepRealTime();
const backend = forThisFile(startDestination);

const bodiesAt = (path) => backend.arrivalsAt(path).map(({ body }) => body);
const twoSteps = (name, reply = { delayMs: 100 }) => ({
  a: call(backend.on(`/${name}/a`, reply), { body: '{{ input.n }}' }),
  b: call(backend.on(`/${name}/b`, reply), { body: '{{ input.n }}' }, { after: ['a'] }),
});

function expectEachOnce(name, count) {
  for (const bodies of [bodiesAt(`/${name}/a`), bodiesAt(`/${name}/b`)]) {
    expect([bodies.length, new Set(bodies).size]).toEqual([count, count]);
  }
}

async function freshDatabase(onTestFinished) {
  const database = await createTestDatabase();
  onTestFinished(() => database.drop());
  const url = new URL(database.env.DATABASE_URL);
  const through = (port) => Object.assign(new URL(url), { port }).href;
  return { database, url, through };
}

async function appOn(DATABASE_URL, database, onTestFinished) {
  const app = await startTestApp({ database, env: { DATABASE_URL, SEAWALL_SECRET_KEY } });
  onTestFinished(() => app.close());
  return app;
}

test.concurrent('a rolling restart makes no red run and repeats no call', async ({ onTestFinished }) => {
  const { database } = await freshDatabase(onTestFinished);
  const env = { ...database.env, SEAWALL_SECRET_KEY };
  const [server, worker] = await Promise.all([
    startServerProcess({ env }),
    startServerProcess({ env, worker: true }),
  ]);
  onTestFinished(() => Promise.all([server.kill(), worker.kill()]));
  const workflow = await publish(server.api, twoSteps('rolling'));
  let started = 0;
  for (const process of [server, worker]) {
    const runs = Array.from({ length: 400 }, () => ({ input: { n: started++ } }));
    await server.api.post('/runs/batch', { workflow, runs });
    await backend.waitFor('/rolling/b', started - 350);
    expect(await process.stop()).toBe(0);
    await process.restart();
  }
  expect(await whenAllEnded(server.api, workflow)).toMatchObject({ SUCCEEDED: 800, FAILED: 0 });
  expectEachOnce('rolling', 800);
});

test.concurrent(
  'a commit whose answer is lost is stored once, and its run goes on',
  async ({ onTestFinished }) => {
    const { database, url, through } = await freshDatabase(onTestFinished);
    const proxy = await startTcpProxy(Number(url.port));
    onTestFinished(() => proxy.close());
    const { api, logs } = await appOn(through(proxy.port), database, onTestFinished);
    const workflow = await publish(api, twoSteps('lost', 200));
    for (const [n, marker] of ['"step":"a"', '"step":"b"', 'SUCCEEDED'].entries()) {
      proxy.loseAnswerTo((chunk) => chunk.includes('commit_') && chunk.includes(marker));
      const { id, status } = await runToEnd(api, workflow, { n });
      expect(status).toBe('SUCCEEDED');
      expect((await readRun(api, id)).steps.b.attempts).toHaveLength(1);
    }
    expect(logs.filter((line) => line.includes('Commits succeed again'))).toHaveLength(3);
    expectEachOnce('lost', 3);
  },
);

test.concurrent(
  'a change that the database refuses turns that run red and no other',
  async ({ onTestFinished }) => {
    const { database, url } = await freshDatabase(onTestFinished);
    const { api, context } = await appOn(url.href, database, onTestFinished);
    await context.db.query(`alter table journal add check (events not like '%poison%')`);
    const echo = call(
      backend.on('/echo', ({ body }) => ({ json: body === '7' ? 'poison' : 'fine' })),
      { body: '{{ input.n }}' },
    );
    const workflow = await publish(api, { echo });
    const ids = await startMany(api, workflow, 50);
    expect(await whenAllEnded(api, workflow)).toMatchObject({ SUCCEEDED: 49, FAILED: 1 });
    expect((await readRun(api, ids[7])).error).toMatchObject({
      effect: 'unknown',
      message: expect.stringContaining('stored'),
    });
    expect(await recover(api, { action: 'retry', runIds: [ids[7]] })).toMatchObject({ skipped: 1 });
  },
);

test.concurrent(
  'PostgreSQL may be down at start, and may crash under calls in flight',
  async ({ onTestFinished }) => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.remove());
    await postgres.stop();
    const starting = appOn(postgres.url, { env: {} }, onTestFinished);
    await postgres.start();
    const { api } = await starting;
    let crash;
    const crashed = new Promise((resolve) => (crash = resolve));
    const workflow = await publish(
      api,
      twoSteps('crash', async () => (await crashed, 200)),
    );
    await startMany(api, workflow, 100);
    await backend.waitFor('/crash/a');
    await postgres.stop('immediate');
    crash();
    await until(async () => (await api.get('/health')).status === 503);
    expect((await api.post('/runs', { workflow, input: { n: 'refused' } })).status).toBe(503);
    await postgres.start();
    await until(async () => (await api.get('/health')).status === 200);
    expect(await whenAllEnded(api, workflow)).toMatchObject({ SUCCEEDED: 100, FAILED: 0 });
    expectEachOnce('crash', 100);
  },
);

describe.skipIf(lacks('pgbouncer'))('behind PgBouncer', () => {
  test.concurrent(
    'two workers share runs, signals and recoveries under transaction pooling',
    async ({ onTestFinished }) => {
      const { database, url, through } = await freshDatabase(onTestFinished);
      const port = await freePort();
      const folder = mkdtempSync(join(tmpdir(), 'seawall-pgbouncer-'));
      chmodSync(folder, 0o755);
      writeFileSync(
        join(folder, 'pgbouncer.ini'),
        `[databases]\n* = host=127.0.0.1 port=${url.port} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n` +
          `listen_port = ${port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 4\n`,
      );
      const bouncer = startChild(findProgram('pgbouncer'), ['pgbouncer.ini'], {
        ...unprivilegedUser(),
        cwd: folder,
        stdio: 'ignore',
      });
      onTestFinished(() => bouncer.end().then(() => rmSync(folder, { recursive: true })));
      const [one, other] = await Promise.all(
        [1, 2].map(() => appOn(through(port), database, onTestFinished)),
      );

      const pooled = await openDatabase({ databaseUrl: through(port), dataDir: '' });
      // More at once than PgBouncer has sessions, on a server in another zone.
      const zone = `select current_setting('timezone') as zone, pg_sleep(0.05)`;
      const zones = await Promise.all(Array.from({ length: 8 }, () => pooled.query(zone))).finally(
        pooled.close,
      );
      expect(zones.map(([{ zone }]) => zone)).toEqual(Array(8).fill('UTC'));

      let status = 400;
      const gate = call(
        backend.on('/pooled/gate', () => status),
        {},
        { after: ['b'] },
      );
      const workflow = await publish(one.api, { ...twoSteps('pooled'), gate });
      await startMany(other.api, workflow, 600);
      await whenAllEnded(one.api, workflow);
      status = 200;
      expect(await recover(one.api, { action: 'retry', filter: { workflow } })).toMatchObject({
        succeeded: 600,
      });
      expectEachOnce('pooled', 600);
      for (const { context } of [one, other])
        expect(context.engine.stats().endedRuns.FAILED).toBeGreaterThan(0);

      const waiting = await publish(one.api, { wait: { type: 'WAIT', config: { signal: 'go' } } });
      const { id } = (await other.api.post('/runs', { workflow: waiting })).body;
      await one.api.post(`/runs/${id}/signals/go`, 1);
      expect((await whenEnded(other.api, id)).steps.wait.output).toBe(1);
    },
  );
});
