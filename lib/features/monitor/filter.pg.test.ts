import { beforeAll, expect, test } from 'vitest';
import { FILTER_KEYS, type FilterKey, runFilter, type RunFilter } from '@/lib/core/run-filter';
import { openTestDatabase } from '@/lib/testing/database';
import { forThisFile } from '@/lib/testing/for-this-file';
import { failedOf, storeRuns } from '@/lib/testing/stored-runs';
import { countRuns, getOutcomes, getRunFacets } from './count-runs';
import { exportRuns } from './export-runs';
import { listRuns } from './list-runs';
import { foldRunCounts } from './queries/fold-counts';

const db = forThisFile(openTestDatabase);

const START = Date.UTC(2026, 0, 1);
const uuid = (digit: number) => `00000000-0000-4000-8000-00000000000${digit}`;
const [PARENT, RECOVERY] = [uuid(1), uuid(2)];

/** A minute apart, oldest first. Every input holds "order". */
const RUNS = {
  plain: {},
  refund: { workflow: 'refund', version: 2, key: 'needle' },
  timedOut: failedOf('slow', { destination: 'pay', kind: 'timeout', effect: 'unknown' }),
  refused: failedOf('down', { destination: 'mail' }),
  asking: { status: 'RUNNING', ended_at: null, parent_id: PARENT, parent_vertex: 'each' },
  resting: { status: 'RUNNING', ended_at: null, parent_id: PARENT, parent_vertex: 'other' },
};
type Name = keyof typeof RUNS;
const NAMES = Object.keys(RUNS) as Name[];
const ids = {} as Record<Name, string>;
const startOf = (name: Name) => START + NAMES.indexOf(name) * 60_000;

/** For each field, a filter that sets it and the runs that match. */
const examples = (): Record<FilterKey, [RunFilter, Name[]]> => ({
  id: [{ id: [ids.plain, ids.asking] }, ['plain', 'asking']],
  incident: [{ incident: 'slow' }, ['timedOut']],
  status: [{ status: ['FAILED'] }, ['timedOut', 'refused']],
  workflow: [{ workflow: ['refund'] }, ['refund']],
  version: [{ version: 2 }, ['refund']],
  kind: [{ kind: ['http_error'] }, ['refused']],
  effect: [{ effect: ['unknown'] }, ['timedOut']],
  destination: [{ destination: 'mail' }, ['refused']],
  waitingFor: [{ waitingFor: ['timer'] }, ['resting']],
  waitingOn: [{ waitingOn: 'approval' }, ['asking']],
  from: [{ from: new Date(startOf('asking')).toISOString() }, ['asking', 'resting']],
  to: [{ to: new Date(startOf('refund')).toISOString() }, ['plain']],
  q: [{ q: 'NEEDLE' }, ['refund']],
  parent: [{ parent: PARENT }, ['asking', 'resting']],
  loop: [{ parent: PARENT, loop: 'each' }, ['asking']],
  recovery: [{ recovery: RECOVERY }, ['plain', 'refused']],
  outcome: [{ recovery: RECOVERY, outcome: 'failed_again' }, ['refused']],
});

beforeAll(async () => {
  const stored = await storeRuns(
    db,
    NAMES.map((name) => ({ created_at: startOf(name), input: '"order"', ...RUNS[name] })),
  );
  NAMES.forEach((name, index) => (ids[name] = stored[index]!));
  await db.query('insert into live_run (run_id, waits) values ($1, $2), ($3, $4)', [
    ...[ids.asking, '[{"kind": "signal", "name": "approval"}]'],
    ...[ids.resting, '[{"kind": "timer"}]'],
  ]);
  await db.query(
    `insert into recovery_item (recovery_id, generation, run_id, state)
     values ($1, 0, $2, 'succeeded'), ($1, 0, $3, 'failed')`,
    [RECOVERY, ids.plain, ids.refused],
  );
  await foldRunCounts(db);
});

const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);

async function expectEverywhere(filter: RunFilter, names: Name[], context = { db }) {
  let exported = '';
  for await (const chunk of (await exportRuns(context, { ...filter, format: 'jsonl' })).chunks)
    exported += chunk;
  const facets = await getRunFacets(context, filter);
  // A facet ignores its own field, so take one that the filter does not set. Every run has a value in both.
  const facet = filter.workflow ? facets.version : facets.workflow;
  const { buckets } = await getOutcomes(context, filter);
  const expected = names.map((name) => ids[name]).reverse();
  expect(
    {
      listed: (await listRuns(context, { ...filter, limit: 10 })).items.map(({ id }) => id),
      exported: exported.match(/(?<=^{"id":")[^"]+/gm) ?? [],
      counted: sum(Object.values(await countRuns(context, filter))),
      inFacet: sum(facet.map(({ count }) => count)),
      charted: sum(buckets.flatMap(({ counts }) => Object.values(counts))),
    },
    JSON.stringify(filter),
  ).toEqual({
    listed: expected,
    exported: expected,
    counted: names.length,
    inFacet: names.length,
    charted: names.length,
  });
}

test.each(FILTER_KEYS)('the list, export, counts, facets and chart all apply `%s`', async (key) => {
  expect(examples(), 'each field needs an example').toHaveProperty(key);
  const [filter, names] = examples()[key];
  expect(runFilter.parse(filter)).toHaveProperty(key);
  await expectEverywhere(filter, names);

  // A search and a filter on waits each take a path of their own, which must keep the field too.
  // The embedded database searches in slices, which `isSerial` asks for.
  for (const isSerial of [false, true])
    await expectEverywhere({ q: 'order', ...filter }, names, {
      db: { reports: { ...db.reports, isSerial } },
    });
  await expectEverywhere(
    { waitingFor: ['signal', 'timer'], ...filter },
    names.filter((name) => name === 'asking' || name === 'resting'),
  );
});

test('an empty search matches every run', () => expectEverywhere({ q: '' }, NAMES));
