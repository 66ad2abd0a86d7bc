import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { RunFilter } from '@/lib/core/run-filter';
import { RUN_STATUSES } from '@/lib/core/status';
import { listIncidents } from '@/lib/features/incidents/list-incidents';
import { openTestDatabase } from '@/lib/testing/database';
import { forThisFile } from '@/lib/testing/for-this-file';
import { failedOf, storeRuns } from '@/lib/testing/stored-runs';
import { countRuns, getOutcomes, getRunFacets } from './count-runs';
import { listRuns } from './list-runs';
import { foldRunCounts } from './queries/fold-counts';

const db = forThisFile(openTestDatabase);

const MIDNIGHT = Date.UTC(2026, 2, 8);
const WORKFLOWS = ['renewal', 'refund', 'report'];

/** On, just before and just after the edges of every span. */
const time = fc
  .tuple(...[86_400_000, 3_600_000, 60_000, 1000, 1].map((ms) => fc.constantFrom(-ms, 0, 0, ms, 2 * ms)))
  .map((parts) => parts.reduce((sum, part) => sum + part, MIDNIGHT));
const isoTime = time.map((ms) => new Date(ms).toISOString());

const NO_CAUSE = { incident: null, kind: null, effect: null, destination: null, error: null };
const state = fc.constantFrom<object>(
  ...['RUNNING', 'SUCCEEDED', 'SUCCEEDED', 'RESOLVED'].map((status) => ({ ...NO_CAUSE, status })),
  failedOf('down', { destination: 'pay' }),
  failedOf('slow', { destination: 'pay', kind: 'timeout', effect: 'unknown' }),
  failedOf('slow', { destination: 'pay', kind: 'timeout' }),
  failedOf('off', { kind: 'assertion' }),
  { ...failedOf('', { destination: 'pay', kind: 'timeout' }), status: 'SUPERSEDED', incident: null },
  { ...failedOf('', { kind: 'child_failed' }), incident: null },
);
const newRun = fc
  .tuple(time, fc.constantFrom(...WORKFLOWS), fc.constantFrom(1, 2), fc.constantFrom('"a"', '"b"'), state)
  .map(([created_at, workflow, version, input, rest]) => ({ created_at, workflow, version, input, ...rest }));

const filter = fc.record(
  {
    workflow: fc.subarray(WORKFLOWS, { minLength: 1 }),
    status: fc.subarray([...RUN_STATUSES], { minLength: 2 }),
    version: fc.constantFrom(1, 2),
    kind: fc.subarray(['timeout', 'http_error', 'child_failed'], { minLength: 1 }),
    effect: fc.constantFrom(['none'], ['unknown']),
    destination: fc.constant('pay'),
    incident: fc.constantFrom('down', 'slow'),
    q: fc.constant('"A"'),
  },
  { requiredKeys: [] },
);
const fewParts = fc
  .tuple(filter, fc.nat(7), fc.record({ from: isoTime, to: isoTime }, { requiredKeys: [] }))
  .map(([parts, skip, range]) => ({
    ...Object.fromEntries(Object.entries(parts).slice(skip, skip + 2)),
    ...range,
  }));

function matches(run: any, { from, to, q, ...columns }: RunFilter): boolean {
  if (from && run.created_at < new Date(from)) return false;
  if (to && run.created_at >= new Date(to)) return false;
  if (q && run.input !== q.toLowerCase()) return false;
  return Object.entries(columns).every(([name, wanted]) => !wanted || [wanted].flat().includes(run[name]));
}

const byStatus = (runs: any[]) =>
  Object.fromEntries(
    RUN_STATUSES.map((status) => [status, runs.filter((run) => run.status === status).length]),
  );

async function expectPlainCounts(filter: RunFilter, all: any[]) {
  const runs = all.filter((run) => matches(run, filter));
  expect(await countRuns({ db }, filter)).toEqual(byStatus(runs));

  const { bucketSeconds, buckets } = await getOutcomes({ db }, filter);
  const inBucket = (from: string) =>
    runs.filter((run) => Math.floor((run.created_at - Date.parse(from)) / 1000 / bucketSeconds) === 0);
  expect(buckets.map(({ counts }) => counts)).toEqual(buckets.map(({ from }) => byStatus(inBucket(from))));
  expect(buckets.flatMap(({ from }) => inBucket(from))).toHaveLength(runs.length);

  for (const [name, facet] of Object.entries(await getRunFacets({ db }, filter))) {
    const expected: Record<string, number> = {};
    for (const run of all.filter((run) => run[name] && matches(run, { ...filter, [name]: undefined }))) {
      expected[run[name]] = (expected[run[name]] ?? 0) + 1;
    }
    expect(Object.fromEntries(facet.map(({ value, count }) => [value, count]))).toEqual(expected);
  }

  const first = await listRuns({ db }, { ...filter, limit: 2 });
  const rest =
    first.nextCursor && (await listRuns({ db }, { ...filter, limit: 1000, cursor: first.nextCursor }));
  expect([...first.items, ...(rest ? rest.items : [])].map(({ id }) => id)).toEqual(runs.map(({ id }) => id));
}

test('counts, outcomes, facets, lists and incidents equal a plain count after random changes', async () => {
  const round = fc.record({
    added: fc.array(newRun, { minLength: 30, maxLength: 50 }),
    changes: fc.array(fc.tuple(fc.nat(6), state), { minLength: 1, maxLength: 3 }),
    removed: fc.nat(9),
    foldAfter: fc.constantFrom('insert', 'update', 'delete', 'nothing'),
    filters: fc.array(fewParts, { minLength: 5, maxLength: 5 }),
  });
  const chosen = (parts: number) =>
    `id in (select id from (select id, row_number() over (order by id) n from run) r where n % ${parts} = $1)`;

  for (const { added, changes, removed, foldAfter, filters } of fc.sample(round, { seed: 4, numRuns: 12 })) {
    await storeRuns(db, added);
    if (foldAfter === 'insert') await foldRunCounts(db);
    for (const [part, next] of changes) {
      await db.query(
        `update run set (status, incident, kind, effect, destination, error) =
           (select status, incident, kind, effect, destination, error from json_populate_record(null::run, $2))
         where ${chosen(7)}`,
        [part, JSON.stringify(next)],
      );
      if (foldAfter === 'update') await foldRunCounts(db);
    }
    await db.query(`delete from run where ${chosen(10)}`, [removed]);
    if (foldAfter === 'delete') await foldRunCounts(db);

    const all = await db.query<any>('select * from run order by id desc');
    for (const each of filters) await expectPlainCounts(each, all);
    const { items } = await listIncidents({ db }, { limit: 100 });
    expect(
      items.map(({ id, count, sparkline }) => ({ id, count, drawn: sparkline.reduce((a, b) => a + b) })),
    ).toEqual(
      await db.query(`select incident as id, count(*), count(*) as drawn from run
                      where incident is not null group by 1 order by 2 desc, 1`),
    );
  }
});

test('counts stay exact while several writers and folders overlap', async () => {
  const write = async (worker: number) => {
    for (let batch = 0; batch < 10; batch++) {
      const runs = Array.from({ length: 20 }, (_, index) => ({
        created_at: MIDNIGHT + (worker % 2 ? index : -index) * 500,
        workflow: 'busy',
        status: 'RUNNING',
      }));
      const ids = await storeRuns(db, runs);
      await Promise.all([
        db.query(`update run set status = 'SUCCEEDED' where id = any($1)`, [ids]),
        foldRunCounts(db),
      ]);
    }
  };
  await Promise.all([0, 1, 2, 3].map(write));
  expect(await countRuns({ db }, { workflow: ['busy'] })).toMatchObject({ RUNNING: 0, SUCCEEDED: 800 });
});

test('the rollups keep nothing of runs that are gone', async () => {
  await db.query('delete from run');
  while (await foldRunCounts(db));
  expect(await db.query('select runs from run_count union all select runs from run_count_change')).toEqual(
    [],
  );
  expect(await getOutcomes({ db }, {})).toEqual({ bucketSeconds: 1, buckets: [] });
});
