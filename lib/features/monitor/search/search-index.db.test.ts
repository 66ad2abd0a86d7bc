import { beforeAll, expect, test } from 'vitest';
import { clock } from '@/lib/core/clock';
import { openTestDatabase } from '@/lib/testing/database';
import { forThisFile } from '@/lib/testing/for-this-file';
import { storeRuns } from '@/lib/testing/stored-runs';
import { countRunsBy } from '../queries/count-runs';
import { findRunIds } from '../queries/find-run-ids';
import { searchedRunsSql } from './candidates';
import { expireSearchIndex, indexQueuedRuns } from './search-index';
import { searchSlices } from './search-slices';

const db = forThisFile(openTestDatabase);
let ids: string[];

const START = Date.UTC(2026, 0, 1);
const SPECIAL: Record<number, object> = {
  3: { key: 'Order-77' },
  5: { input: JSON.stringify({ name: 'Οδός "Müller"' }) },
  7: { input: JSON.stringify({ padding: 'x'.repeat(20_000), last: 'needle' }) },
};

async function indexAll() {
  while (await indexQueuedRuns(db));
}
async function search(q: string) {
  const found = await findRunIds(db.reports, { q }, 10);
  const [counted] = await countRunsBy(db.reports, { q }, ['status']);
  expect(counted?.runs ?? 0).toBe(found.length);
  return found;
}

beforeAll(async () => {
  const runs = Array.from({ length: 3000 }, (_, index) => ({
    created_at: START + index,
    input: `{"customer":"cus_${10_000 + index}"}`,
    ...SPECIAL[index],
  }));
  ids = await storeRuns(db, runs);
  await Promise.all([indexAll(), indexAll()]);
  await indexAll();
});

test('a search reads few runs, and finds what a scan would', async () => {
  expect(await db.query('select from run_unsketched')).toEqual([]);
  const read = await db.query(`select from ${await searchedRunsSql(db, { q: 'cus_10011' })} r`);
  expect(read.length).toBeLessThan(500);

  expect(await search('CUS_10011')).toEqual([ids[11]]);
  expect(await search('customer: cus_10011')).toEqual([ids[11]]);
  expect(await search('name: Οδός "Müller"')).toEqual([ids[5]]);
  expect(await search('order-77')).toEqual([ids[3]]);
  expect(await search('ΟΔΌΣ "MÜLLER"')).toEqual([ids[5]]);
  expect(await search('needle')).toEqual([ids[7]]);
  expect(await search('ü')).toEqual([ids[5]]);
  expect(await search(ids[9]!)).toEqual([ids[9]]);
  expect(await search(ids[9]!.slice(-8).toUpperCase())).toEqual([ids[9]]);
  expect(await search('nobody')).toEqual([]);
  expect(await countRunsBy(db, { q: 'customer' }, ['status'])).toMatchObject([{ runs: 2998 }]);
});

test('it finds an error that came after the Bloom filter, and a run that arrived late', async () => {
  await db.query(`update run set status = 'FAILED', error = '{"message":"Ran aground"}' where id = $1`, [
    ids[20],
  ]);
  const late = await storeRuns(db, [{ created_at: START + 1, key: 'straggler' }]);
  for (const round of ['queued', 'indexed']) {
    expect(await search('aground'), round).toEqual([ids[20]]);
    expect(await search('cus_10020'), round).toEqual([ids[20]]);
    expect(await search('straggler'), round).toEqual(late);
    await storeRuns(db, Array(500).fill({ created_at: START }));
    await indexAll();
  }
});

test('runs that outlive their Bloom filter are still found', async () => {
  await db.query('delete from run where id <> $1', [ids[11]]);
  await expireSearchIndex(db, new Date(0));
  expect(await db.query('select from run_sketch')).not.toEqual([]);
  while (await expireSearchIndex(db, new Date(clock.now() + 60_000)));
  expect(await db.query('select from run_sketch')).toEqual([]);
  expect(await search('cus_10011')).toEqual([ids[11]]);
});

test('where the engine would wait, a search reads a few MiB at a time and finds the same', async () => {
  const input = JSON.stringify({ padding: 'y'.repeat(500_000), tag: 'Qx' });
  const later = START + 10_000_000;
  const large = await storeRuns(
    db,
    Array.from({ length: 12 }, (_, n) => ({ created_at: later + n, input })),
  );
  const serial = { query: db.query, isSerial: true };
  // The Bloom filters narrow the first search. The second is too short for them, and the third names its runs.
  for (const filter of [{ q: '"tag":"qx"' }, { q: 'qx' }, { q: 'qx', id: large }]) {
    const sizes: number[] = [];
    for await (const { runs } of searchSlices(serial, filter)) {
      const [{ bytes }] = await db.query(
        `select coalesce(sum(octet_length(input)), 0) as bytes from ${runs} r`,
      );
      sizes.push(bytes);
    }
    expect(Math.max(...sizes)).toBeLessThan(3_000_000);
    expect(await countRunsBy(serial, filter, ['status'])).toMatchObject([{ runs: 12 }]);
    expect(await findRunIds(serial, filter, 7, large[10])).toEqual(large.slice(3, 10).reverse());
  }
});
