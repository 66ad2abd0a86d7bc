import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startChild } from '@/lib/testing/child-process';
import { createTestDatabase } from '@/lib/testing/database';
import { inheritedFlags } from '@/lib/testing/node-flags';
import { connect } from '../connect';
import { databaseErrorKind } from '../errors';
import { openDatabase } from '../open-database';
import { packagePath } from '../package-path';
import { inTransaction, sqlOnPool } from '../pool';
import { lockFolder } from './folder-lock';
import { clusterIn } from './layout';
import { openPglite } from './pglite.js';

async function embeddedOptions() {
  const { options, drop } = await createTestDatabase({ embedded: true });
  onTestFinished(drop);
  return options;
}

test('syncs to disk at every commit', async () => {
  const pglite = await openPglite(clusterIn((await embeddedOptions()).dataDir), () => {});
  const fsync = vi.spyOn(fs, 'fsyncSync');
  for (let commit = 0; commit < 50; commit++) await pglite.exec('update catalog set epoch = epoch + 1');
  expect(fsync.mock.calls.length).toBeGreaterThanOrEqual(50);
  fsync.mockRestore();
  await pglite.close();
});

test('keeps out a second process until the first is killed, and has all that the first committed', async () => {
  const options = await embeddedOptions();
  fs.chmodSync(options.dataDir, 0o755);
  const writer = `
    const { connect } = await import('./lib/db/connect.ts');
    const { patient } = await connect(${JSON.stringify(options)});
    for (;;) console.log((await patient.query('update catalog set epoch = epoch + 1 returning epoch')).rows[0].epoch + '');`;
  const { child } = startChild(
    process.execPath,
    [...inheritedFlags(), '--import=tsx', '--input-type=module', '--eval', writer],
    {
      cwd: packagePath(),
    },
  );
  onTestFinished(() => void child.kill('SIGKILL'));
  let acknowledged = 0;
  createInterface(child.stdout).on('line', (line) => (acknowledged = Number(line)));
  await vi.waitUntil(() => acknowledged > 100, 50_000);

  await expect(openDatabase(options)).rejects.toThrow(/in use by another Seawall process/);
  child.kill('SIGKILL');
  await once(child, 'close');
  const db = await openDatabase(options);
  const { epoch } = await db.prisma.catalog.findFirstOrThrow();
  await db.close();
  expect(epoch).toBeGreaterThanOrEqual(acknowledged);
  expect(fs.statSync(options.dataDir).mode & 0o777).toBe(0o700);
  expect(fs.readdirSync(options.dataDir)).toEqual(['postgres']);
});

test('never gives the lock twice, however long the path', async () => {
  const folder = join((await embeddedOptions()).dataDir, 'long '.repeat(40));
  fs.mkdirSync(folder);
  const tries = await Promise.allSettled(Array.from({ length: 8 }, () => lockFolder(folder, () => {})));
  const held = tries.filter((each) => each.status === 'fulfilled');
  expect(held.length).toBeLessThanOrEqual(1);
  await held[0]?.value();

  const release = await lockFolder(folder, () => {});
  await expect(lockFolder(folder, () => {})).rejects.toThrow(/in use/);
  await release();
});

test('rolls back a transaction that has gone silent, and serves those behind it', async () => {
  const { openPool, close } = await connect(await embeddedOptions(), 100);
  const pool = openPool({ embedded: 2, postgres: 0, silenceMs: 0 });
  let seen;
  const readBehind = async () => void (seen = await sqlOnPool(pool).query('select epoch from catalog'));
  // Sent along with `begin`, so that the limit cannot strike before the update.
  const silent = inTransaction(pool, readBehind, 'update catalog set epoch = 99');
  expect(await silent.catch(databaseErrorKind)).toBe('connection');
  expect(seen).toEqual([{ epoch: 0 }]);
  await close();
});

test("leaves off PostgreSQL's own idle limit, which would end the only session", async () => {
  const { patient, close } = await connect(await embeddedOptions());
  const setting = `select current_setting('idle_in_transaction_session_timeout') as own`;
  expect(await inTransaction(patient, (sql) => sql.query(setting))).toEqual([{ own: '0' }]);
  await close();
});
