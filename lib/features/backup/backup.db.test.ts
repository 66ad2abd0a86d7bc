import { copyFileSync, createReadStream, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { expectSameHistory, playHistory } from '@/lib/testing/history';
import { startTestApp } from '@/lib/testing/test-app';
import { backUpToFile } from './back-up';
import { restore } from './restore';

const source = forThisFile(startTestApp);
const destination = forThisFile(startDestination);
let target;
let history;
let file: string;

beforeAll(async () => {
  target = await createTestDatabase({ blank: true });
  history = await playHistory(source, destination);
  await source.context.db.query(`create table bystander as select 'not ours' as note`);
  file = join(source.database.options.dataDir, 'backup.gz');
  await backUpToFile(source.database.options, file);
});
afterAll(() => target.drop());

const restoreBytes = (bytes: Buffer) =>
  restore(target.options, Readable.from([bytes]), { unfinished: 'resume' });
const text = () => gunzipSync(readFileSync(file)).toString();

test("a running server's backup is private, and holds no secret in the clear", () => {
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(text()).not.toContain(history.secret);
  expect(readdirSync(source.database.options.dataDir).filter((name) => name.includes('partial'))).toEqual([]);
});

test('refuses a file that is cut short, foreign or from a newer Seawall', async () => {
  await expect(restoreBytes(readFileSync(file).subarray(0, -20))).rejects.toThrow(
    /not a whole Seawall backup/,
  );
  await expect(restoreBytes(gzipSync('id,name\n'))).rejects.toThrow(/not a Seawall backup/);
  await expect(restoreBytes(gzipSync(text().replace('0001_engine', '9999_future')))).rejects.toThrow(
    /backup is newer/,
  );
});

test('does not resume unfinished runs unasked', async () => {
  await expect(restore(target.options, createReadStream(file))).rejects.toThrow(
    /1 unfinished run, .* --unfinished/,
  );
});

test('after those refusals, restores the same runs, history, counts and usable secrets', async () => {
  expect(await restoreBytes(readFileSync(file))).toMatchObject({
    runs: history.runs.length,
    skippedTables: ['bystander'],
  });
  copyFileSync(
    join(source.database.options.dataDir, 'secret.key'),
    join(target.options.dataDir, 'secret.key'),
  );
  const restored = await startTestApp({ database: target });
  await expectSameHistory(restored, destination, history).finally(restored.close);
});

test('never restores over a database that has been used', async () => {
  await expect(restoreBytes(readFileSync(file))).rejects.toThrow(/has already run on this database/);
});
