import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { getDeployment } from '@/lib/contracts/deployments';
import { getRecovery } from '@/lib/contracts/recoveries';
import { inLongTransaction } from '@/lib/db/connect';
import { migrate, readMigrations } from '@/lib/db/migrate';
import { openDatabase } from '@/lib/db/open-database';
import { createTestDatabase } from '@/lib/testing/database';
import { BAD, GOOD, publishVersions } from '@/lib/testing/deployments';
import { startDestination } from '@/lib/testing/destination';
import { expectSameHistory, playHistory } from '@/lib/testing/history';
import {
  call,
  publish,
  readRun,
  runToEnd,
  startMany,
  until,
  whenAllEnded,
  whenEnded,
  whenRecoveryStops,
} from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';
import { backUpToFile } from './back-up';
import { moveToPostgres } from './move';
import { restore } from './restore';

const SAME_KEY = { SEAWALL_SECRET_KEY: 'the-same-key-on-both-sides' };

async function scratchDatabase(kind: Parameters<typeof createTestDatabase>[0]) {
  const database = await createTestDatabase(kind);
  onTestFinished(database.drop);
  return database;
}

async function scratchDestination() {
  const destination = await startDestination();
  onTestFinished(destination.close);
  return destination;
}

/** The URL for a role that owns the database and is no superuser, as on a hosted PostgreSQL. */
async function asPlainOwner(options) {
  const url = new URL(options.databaseUrl);
  const name = (url.username = url.pathname.slice(1));
  await inLongTransaction(options, (sql) =>
    sql.query(`create role ${name} login; alter database ${name} owner to ${name}`),
  );
  return url.href;
}

test('an embedded database moved to PostgreSQL has the same runs, history and usable secrets', async () => {
  const destination = await scratchDestination();
  const embedded = await scratchDatabase({ embedded: true });
  const databaseUrl = await asPlainOwner((await scratchDatabase({ blank: true })).options);
  const options = { ...embedded.options, databaseUrl };
  const before = await startTestApp({ database: embedded });
  const history = await playHistory(before, destination);

  await expect(moveToPostgres(options)).rejects.toThrow(/in use by another Seawall process/);
  await before.close();
  expect(await moveToPostgres(options)).toMatchObject({ runs: history.runs.length });
  await expect(openDatabase(embedded.options)).rejects.toThrow(/was moved to PostgreSQL/);

  const after = await startTestApp({ database: embedded, env: { DATABASE_URL: databaseUrl } });
  expect(after.context.db.kind).toBe('postgres');
  await expectSameHistory(after, destination, history).finally(after.close);
});

/** Stops `source` with its destinations unpaused, and starts a copy of it whose unfinished runs are cancelled. */
async function restoreCancelling(source) {
  await source.stop();
  await inLongTransaction(source.database.options, (sql) =>
    sql.query('update destination set paused = false'),
  );
  const target = await scratchDatabase({ blank: true });
  const file = join(target.options.dataDir, 'backup.gz');
  await backUpToFile(source.database.options, file).finally(source.close);
  await restore(target.options, createReadStream(file), { unfinished: 'cancel' });
  const restored = await startTestApp({ database: target, env: SAME_KEY });
  onTestFinished(restored.close);
  return restored;
}

test('a restore can cancel the unfinished runs, which then send nothing', async () => {
  const destination = await scratchDestination();
  const source = await startTestApp({ env: SAME_KEY });
  const workflow = await publish(source.api, { post: call(destination.url, { destination: 'late' }) });
  await source.api.patch('/destinations/late', { paused: true });
  await startMany(source.api, workflow, 50);

  const { api } = await restoreCancelling(source);
  expect(await whenAllEnded(api, workflow)).toMatchObject({ CANCELLED: 50 });
  expect(destination.arrivals).toEqual([]);
});

test('a run that a restore cancelled may have written since, so Start over and Undo need allowRepeat', async () => {
  const { url, arrivals } = await scratchDestination();
  const source = await startTestApp({ env: SAME_KEY });
  const [wait, after] = [{ type: 'WAIT', config: { signal: 'go' } }, ['wait']];
  const look = call(url, { method: 'GET' }, { after });
  const charge = call(url, {}, { after, undo: { url, method: 'POST' } });
  const each = { type: 'FOR_EACH', config: { items: [1], workflow: 'any' }, after };
  const skipped = call(url, {}, { when: 'false' });
  const startWaiting = async (vertices) => {
    const [id] = await startMany(source.api, await publish(source.api, vertices), 1);
    await until(async () => (await readRun(source.api, id)).steps.wait.status === 'WAITING');
    return id;
  };
  const writer = await startWaiting({ skipped, wait, look, charge, each });
  const reader = await startWaiting({ wait, look });

  const { api } = await restoreCancelling(source);
  await Promise.all([whenEnded(api, writer), whenEnded(api, reader)]);
  const dryRun = async (action) =>
    (await api.post('/recoveries', { action, runIds: [writer, reader], dryRun: true })).body;
  const guarded = {
    skippedRuns: [{ id: writer, reason: 'could_repeat_write' }],
    repeatedWrites: [{ vertex: 'charge' }, { vertex: 'each' }],
  };
  expect(await dryRun('start_over')).toMatchObject(guarded);
  expect((await dryRun('undo')).skippedRuns).toEqual([{ id: writer, reason: 'undo_uncertain' }]);
  expect(arrivals).toEqual([]);
});

test('an undo that a restore cancelled is not sent again unasked', async () => {
  const { url } = await scratchDestination();
  const source = await startTestApp({ env: SAME_KEY });
  const undo = { url, method: 'POST', destination: 'refunds' };
  const { id } = await runToEnd(source.api, await publish(source.api, { charge: call(url, {}, { undo }) }));
  await source.api.patch('/destinations/refunds', { paused: true });
  const request = { action: 'undo', runIds: [id] };
  await source.api.post('/recoveries', request);
  await until(async () => (await readRun(source.api, id)).status === 'RUNNING');

  const { api } = await restoreCancelling(source);
  expect((await whenEnded(api, id)).status).toBe('CANCELLED');
  const preview = await api.post('/recoveries', { ...request, dryRun: true });
  expect(preview.body.skippedRuns).toEqual([{ id, reason: 'undo_uncertain' }]);
});

test('a restored recovery is paused, and repeats no write when it is resumed', async () => {
  const destination = await scratchDestination();
  const source = await startTestApp({ env: SAME_KEY });
  const charge = call(destination.on('/charge', 400), { destination: 'pay' });
  const workflow = await publish(source.api, { charge });
  await startMany(source.api, workflow, 30);
  await whenAllEnded(source.api, workflow);
  destination.on('/charge', 200);
  await source.api.patch('/destinations/pay', { paused: true });
  const { id } = (await source.api.post('/recoveries', { action: 'retry', filter: { workflow } })).body;
  await until(async () => (await source.api(getRecovery, { params: { id } })).underWay);

  const { api } = await restoreCancelling(source);
  expect(await whenRecoveryStops(api, id)).toMatchObject({
    status: 'PAUSED',
    pausedReason: expect.stringContaining('backup'),
  });
  const { FAILED } = await whenAllEnded(api, workflow);
  expect(destination.arrivals).toHaveLength(30);
  await api.post(`/recoveries/${id}/resume`);
  expect(await whenRecoveryStops(api, id)).toMatchObject({
    status: 'DONE',
    skips: expect.arrayContaining([expect.objectContaining({ reason: 'could_repeat_write', count: FAILED })]),
  });
  expect(destination.arrivals).toHaveLength(30);
});

test('a restored deployment still rolls a bad version back', async () => {
  const source = await startTestApp({ env: SAME_KEY });
  const workflow = await publishVersions(source.api, 'restored', GOOD, BAD);
  const { id, runId } = await workflow.deploy({ stages: [50, 100] });

  const { api } = await restoreCancelling(source);
  await startMany(api, 'restored', 80);
  expect(await whenEnded(api, runId)).toMatchObject({ status: 'SUCCEEDED' });
  expect(await api(getDeployment, { params: { id } })).toMatchObject({ status: 'ROLLED_BACK' });
});

test('an older database is backed up as it is, and upgraded as it is restored', async () => {
  const [old, target] = [await scratchDatabase({ blank: true }), await scratchDatabase({ blank: true })];
  await inLongTransaction(old.options, async (sql) => {
    await migrate(sql, readMigrations().slice(0, 1));
    await sql.query(
      `insert into audit (actor, action, subject) select 'a', 'b', repeat('x', 1000) from generate_series(1, 5000)`,
    );
  });
  const file = join(old.options.dataDir, 'backup.gz');
  await backUpToFile(old.options, file);
  await restore(target.options, createReadStream(file));

  const census =
    'select (select count(*) from _prisma_migrations) as migrations, count(*), max(id) from audit';
  const read = async ({ options }) => (await inLongTransaction(options, (sql) => sql.query(census)))[0];
  expect(await read(old)).toEqual({ migrations: 1, count: 5000, max: 5000 });
  expect(await read(target)).toEqual({ migrations: readMigrations().length, count: 5001, max: 5001 });
});
