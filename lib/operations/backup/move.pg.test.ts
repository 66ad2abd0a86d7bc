import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { countRuns } from '@/lib/contracts/monitor';
import { inLongTransaction } from '@/lib/db/connect';
import { migrate, readMigrations } from '@/lib/db/migrate';
import { openDatabase } from '@/lib/db/open-database';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { expectSameHistory, playHistory } from '@/lib/testing/history';
import { startMany } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';
import { backUpToFile } from './back-up';
import { moveToPostgres } from './move';
import { restore } from './restore';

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

test('a restore can cancel the unfinished runs, which then send nothing', async () => {
  const env = { SEAWALL_SECRET_KEY: 'the-same-key-on-both-sides' };
  const destination = await scratchDestination();
  const source = await startTestApp({ env });
  const config = { url: destination.on('/late', 200), method: 'POST', destination: 'late' };
  await source.api.post('/workflows', { name: 'late', vertices: { post: { type: 'GATEWAY', config } } });
  await source.api.patch('/destinations/late', { paused: true });
  await startMany(source.api, 'late', 50);
  await source.stop();
  await inLongTransaction(source.database.options, (sql) =>
    sql.query('update destination set paused = false'),
  );
  const target = await scratchDatabase({ blank: true });
  const file = join(target.options.dataDir, 'backup.gz');
  await backUpToFile(source.database.options, file).finally(source.close);

  await restore(target.options, createReadStream(file), { unfinished: 'cancel' });
  const restored = await startTestApp({ database: target, env });
  onTestFinished(restored.close);
  await expect.poll(async () => (await restored.api(countRuns)).CANCELLED, { timeout: 30_000 }).toBe(50);
  expect(destination.arrivalsAt('/late')).toEqual([]);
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
