import { expect, test } from 'vitest';
import { newId } from '@/lib/core/id';
import { openTestDatabase } from '@/lib/testing/database';
import { forThisFile } from '@/lib/testing/for-this-file';
import { insertRuns } from '../commits/insert-runs';
import { registerWorker } from '../leases/workers';
import { installEngineRoutines } from '../install-routines';
import { claimRuns } from './claim';
import { loadRuns } from './load-runs';

const db = forThisFile(openTestDatabase);

test("a loop's backlog is not ahead of other workflows' runs, with or without a parent", async () => {
  await installEngineRoutines(db);
  const workerId = await registerWorker(db, 'test');
  const add = (workflow: string, count: number, depth?: number) => {
    const run = { workflow, version: 1, epoch: 0, trigger: 'loop', inputText: '{}', links: { depth } };
    return insertRuns(
      db,
      Array.from({ length: count }, () => ({ ...run, id: newId() })),
    );
  };
  await add('huge', 200, 1);
  await add('blocked', 1, 1);
  const later = [...(await add('small', 2, 1)), ...(await add('root', 2))];
  const request = {
    workerId,
    dueBy: Date.now() + 1000,
    due: 40,
    waitQueues: new Map(),
    maxBytes: 1e6,
    survey: true,
  };
  const claim = await claimRuns(db, { ...request, blockedQueues: ['1 blocked'] });
  expect(claim?.ids).toHaveLength(24);
  expect(claim?.ids).toEqual(expect.arrayContaining(later));
  expect(claim?.backlogs).toEqual(['1 blocked', '1 huge']);
});

test('a load that has no room for all of its runs leaves out large ones, although they are older', async () => {
  await installEngineRoutines(db);
  const runOf = (bytes: number) => {
    const inputText = JSON.stringify('x'.repeat(bytes));
    return { id: newId(), workflow: 'sizes', version: 1, epoch: 0, trigger: 'api', inputText };
  };
  const ids = await insertRuns(db, [60_000, 60_000, 60_000, 10].map(runOf));
  const loaded = (await loadRuns(db, ids, 100_000)).filter(({ isLoaded }) => isLoaded);
  expect(loaded.map(({ id }) => id)).toEqual([ids[3], ids[0], ids[1]]);
});
