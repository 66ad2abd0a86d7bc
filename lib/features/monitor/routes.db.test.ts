import { parse } from 'csv-parse/sync';
import { beforeAll, describe, expect, test } from 'vitest';
import { countRuns, getOutcomes, listRuns } from '@/lib/contracts/monitor';
import { clock } from '@/lib/core/clock';
import { parseJson, stringifyJson } from '@/lib/core/json';
import { MIB } from '@/lib/core/limits';
import { forThisFile } from '@/lib/testing/for-this-file';
import { failedOf, type StoredRun, storeRuns } from '@/lib/testing/stored-runs';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);

const HOUR_AGO = Math.floor(clock.now() / 1000) * 1000 - 3_600_000;

/** A second apart, oldest first. */
const store = (workflow: string, runs: Partial<StoredRun>[]) =>
  storeRuns(
    app.context.db,
    runs.map((run, index) => ({ workflow, created_at: HOUR_AGO + index * 1000, ...run })),
  );
const idsOf = async (query: object) => (await app.api(listRuns, { query })).items.map(({ id }) => id);

describe('search', () => {
  let ids: string[];
  beforeAll(async () => {
    const inputs = [
      { customer: 'Cus_4711', name: 'Jürgen MÜLLER' },
      { city: 'Москва', port: 'İzmir', id: 9007199254740993n },
      { note: 'said "no" to C:\\temp', path: 'a[é]^b' },
      { discount: '50%', code: 'cusX4711' },
    ];
    ids = await store('search', [
      ...inputs.map((input) => ({ input: stringifyJson(input) })),
      { key: 'Order-"77"' },
      failedOf('search', { message: 'Pay.example.com answered 503', body: { code: 'card_network' } }),
      ...Array.from({ length: 100 }, () => ({})),
    ]);
  });

  test.each([
    ['cus_4711', [0]],
    ['4711', [3, 0]],
    ['  4711 ', [3, 0]],
    ['jÜrgen müller', [0]],
    ['МОСКВ', [1]],
    ['İZMIR', [1]],
    ['9007199254740993', [1]],
    ['"id":9007', [1]],
    ['said "NO"', [2]],
    ['c:\\temp', [2]],
    ['A[É]^', [2]],
    ['é\\', []],
    ['%', [3]],
    ['order-"77"', [4]],
    ['pay.example.com ANSWERED', [5]],
    ['card_network', [5]],
    ["'; --", []],
  ])('%s', async (q, found) => {
    const query = { workflow: ['search'], q };
    expect(await idsOf({ ...query, limit: 2 })).toEqual(found.map((index) => ids[index]));
    const counts = await app.api(countRuns, { query });
    expect(counts.SUCCEEDED + counts.FAILED).toBe(found.length);
  });

  test('a run id, or the end of one', async () => {
    expect(await idsOf({ q: ids[2]!.toUpperCase() })).toEqual([ids[2]]);
    expect(await idsOf({ q: ids[2]!.slice(-8) })).toEqual([ids[2]]);
  });
});

test('filters by id, parent and what a recovery made of a run', async () => {
  const [parent, other] = await store('family', [{}, {}]);
  const children = await store('family', [
    { parent_id: parent },
    { parent_id: parent },
    { parent_id: other },
  ]);
  expect(await idsOf({ parent })).toEqual([children[1], children[0]]);
  expect(await idsOf({ id: [parent, other] })).toEqual([other, parent]);

  const recovery = crypto.randomUUID();
  await app.context.db.query(
    'insert into recovery_item (recovery_id, generation, run_id, state) select $1, 0, * from unnest($2::uuid[], $3::text[])',
    [recovery, children, ['relapsed', 'succeeded', 'failed']],
  );
  expect(await app.api(countRuns, { query: { recovery } })).toMatchObject({ SUCCEEDED: 3 });
  expect(await idsOf({ recovery, outcome: 'failed_again' })).toEqual([children[2], children[0]]);
});

test.each([
  ['/runs?status=RED', 'status'],
  ['/runs?stauts=FAILED', 'stauts'],
  ['/runs?cursor=page2', 'cursor'],
  ['/runs?limit=1001', 'limit'],
  ['/runs?from=2027-01-31T02:00:00', 'from'],
  ['/runs?q=%00', 'q'],
  ['/runs/counts?outcome=skipped', 'recovery'],
  ['/runs/export?outcome=skipped', 'recovery'],
])('%s is refused', async (path, named) => {
  expect(await app.api.get(path)).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining(named) },
  });
});

test('a chart of any range has a bounded number of buckets', async () => {
  const { buckets } = await app.api(getOutcomes, { query: { from: '0001-01-01', to: '9999-12-31' } });
  expect(buckets.length).toBeLessThanOrEqual(121);
  expect(buckets.length).toBeGreaterThan(100);
});

test('a page of large runs ends early and loses none, and a brief one is whole', async () => {
  const input = stringifyJson({ text: 'é'.repeat(MIB / 2 - 10) });
  const large = { input, ...failedOf('large', { body: { page: 'x'.repeat(3000) } }) };
  const ids = (await store('large', Array(10).fill(large))).reverse();

  const first = await app.api(listRuns, { query: { workflow: ['large'] } });
  expect(first.items).toHaveLength(8);
  expect(stringifyJson(first.items[0]!.input)).toBe(input);
  expect(await idsOf({ workflow: ['large'], cursor: first.nextCursor })).toEqual(ids.slice(8));

  const brief = await app.api(listRuns, { query: { workflow: ['large'], brief: true } });
  expect(brief).toMatchObject({ items: { length: 10 }, nextCursor: null });
  expect(brief.items[0]!.input).toBe(`${input.slice(0, 1000)}…`);
  expect(brief.items[0]!.error!.body).toHaveLength(1001);

  const { text } = await app.api.get('/runs/export?workflow=large&format=jsonl');
  expect(text.match(/(?<=^{"id":")[^"]+/gm)).toEqual(ids);
});

test('an export holds every run once, keeps big integers, and has no formulas', async () => {
  const input = '{"id":9007199254740993,"name":"Zoë,\\n\\"x\\""}';
  const awkward = { key: '=1+1', input, output: '-5', ...failedOf('export', { message: '@SUM(A1)\nnext' }) };
  const ids = (await store('export', [...Array(2000).fill({}), awkward])).reverse();

  const csv = await app.api.get('/runs/export?workflow=export');
  expect(csv.headers.get('content-disposition')).toContain('runs.csv');
  const rows = parse<any>(csv.text, { columns: true });
  expect(rows.map(({ id }) => id)).toEqual(ids);
  expect(rows[0]).toMatchObject({
    key: "'=1+1",
    message: "'@SUM(A1)\nnext",
    output: "'-5",
    kind: 'http_error',
    input,
  });
  expect(rows.at(-1).createdAt).toBe(new Date(HOUR_AGO).toISOString());

  const jsonl = await app.api.get('/runs/export?workflow=export&status=FAILED&format=jsonl');
  expect(parseJson(jsonl.text)).toMatchObject({ key: '=1+1', input: { id: 9007199254740993n }, output: -5 });
  expect((await app.api.get('/runs/export?workflow=none&format=jsonl')).text).toBe('');
});
