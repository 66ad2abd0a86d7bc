import { createReadStream } from 'node:fs';
import { createGzip } from 'node:zlib';
import { expect, test } from 'vitest';
import { listIncidents, listRuns } from '@/lib/contracts/monitor';
import { packagePath } from '@/lib/db/package-path';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { readRun, whenEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';
import { restore } from './restore';

// Release 0.1.0 wrote this backup. A restore puts its rows into that release's schema, and then migrates them.
const app = forThisFile(async () => {
  const database = await createTestDatabase({ blank: true });
  const backup = createReadStream(packagePath('lib/testing/releases/0.1.0.jsonl')).pipe(createGzip());
  await restore(database.options, backup, { unfinished: 'resume' });
  const started = await startTestApp({
    database,
    env: { SEAWALL_SECRET_KEY: 'the-key-of-the-stored-releases' },
  });
  return { ...started, close: () => started.close().then(database.drop) };
});
const backend = forThisFile(startDestination);

const runOf = async (workflow) => (await app.api(listRuns, { query: { workflow: [workflow] } })).items[0].id;
const preview = async (action, workflow) =>
  (await app.api.post('/recoveries', { action, filter: { workflow }, dryRun: true })).body;

test('a run that was waiting goes on, with its secret and its digits, and repeats nothing', async () => {
  const id = await runOf('waiting');
  await app.api.put('/variables/SHIPPING', { value: backend.on('/ship', 200) });
  await app.api.post(`/runs/${id}/signals/approve`, {});
  expect(await whenEnded(app.api, id)).toMatchObject({
    status: 'SUCCEEDED',
    steps: { charge: { attempts: [{}] } },
  });
  expect(backend.arrivals).toMatchObject([
    { headers: { authorization: 'a-stored-secret' }, body: '{"id":9007199254740993}' },
  ]);
});

test('an open incident knows which step must succeed to end it', async () => {
  const { incident } = await readRun(app.api, await runOf('doubtful'));
  const { items } = await app.api(listIncidents, { query: { id: incident } });
  expect(items[0].steps).toContainEqual({ route: 'doubtful/charge', succeededSince: null });
});

test('a write that may have gone through is still not retried', async () => {
  const { error } = await readRun(app.api, await runOf('doubtful'));
  expect(error).toMatchObject({ vertex: 'charge', effect: 'unknown', httpStatus: 500 });
  expect(await preview('retry', 'doubtful')).toMatchObject({ total: 1, eligible: 0 });
});

test.each([
  ['resolved-write', 0],
  ['resolved-loop', 0],
  ['resolved-read', 1],
])('%s, which was never sent, leaves %i eligible for Start over', async (workflow, eligible) => {
  expect(await preview('start_over', workflow)).toMatchObject({ total: 1, eligible });
});
