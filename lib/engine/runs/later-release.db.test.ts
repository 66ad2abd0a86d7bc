import { beforeAll, expect, test, vi } from 'vitest';
import * as knownEvents from '@/lib/run/known-events';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { call, publish, readRun, runToEnd, startMany, until, whenEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

/** The types that this release knows and that the worker under test is made not to know. */
const forgotten = new Set();
const { isKnownType, needsLaterRelease, upgradeQueueOf } = knownEvents;
beforeAll(() => {
  vi.spyOn(knownEvents, 'isKnownType').mockImplementation(
    (type) => isKnownType(type) && !forgotten.has(type),
  );
  vi.spyOn(knownEvents, 'needsLaterRelease').mockImplementation(
    (waitQueue) =>
      needsLaterRelease(waitQueue) || [...forgotten].some((type) => waitQueue === upgradeQueueOf(type)),
  );
  return () => vi.restoreAllMocks();
});

const app = forThisFile(startTestApp);
const backend = forThisFile(startDestination);

const whenSetAside = (id, type) =>
  until(async () => {
    const [row] = await app.context.db.query('select lane from live_run where run_id = $1', [id]);
    return row.lane === upgradeQueueOf(type);
  });
const journalOf = (id) =>
  app.context.db.query('select events from journal where run_id = $1 order by seq', [id]);
const signal = (id) => app.api.post(`/runs/${id}/signals/go`, {});
const approval = { type: 'WAIT', config: { signal: 'go' } };

async function startParked(path) {
  const charge = call(backend.on(path, 200), {}, { after: ['approval'] });
  const [id] = await startMany(app.api, await publish(app.api, { approval, charge }), 1);
  await until(async () => (await readRun(app.api, id)).steps.approval.status === 'WAITING');
  return id;
}

test('a run with an event from a later release is left as it is, and other runs go on', async () => {
  const { api, context } = app;
  const id = await startParked('/unknown');
  await context.db.query(
    `insert into journal (run_id, seq, events) values ($1, 1, '[{"type":"vetoed","at":1}]')`,
    [id],
  );
  const journal = await journalOf(id);
  await signal(id);
  await whenSetAside(id, 'vetoed');

  const other = await publish(api, { charge: call(backend.on('/other', 200)) });
  expect((await runToEnd(api, other)).status).toBe('SUCCEEDED');
  expect(await readRun(api, id)).toMatchObject({
    status: 'RUNNING',
    unknownEvent: 'vetoed',
    steps: { approval: { status: 'WAITING' } },
  });
  expect(await journalOf(id)).toEqual(journal);
  expect(await context.db.query('select from mail where run_id = $1', [id])).toHaveLength(1);
  expect(backend.arrivalsAt('/unknown')).toEqual([]);
  expect(app.logs.filter((line) => line.includes('vetoed'))).toHaveLength(1);
});

test('a worker that knows the event carries the run on, with the mail that came meanwhile', async () => {
  const id = await startParked('/carried');
  forgotten.add('wait');
  await signal(id);
  await whenSetAside(id, 'wait');
  expect(backend.arrivalsAt('/carried')).toEqual([]);

  forgotten.clear();
  expect((await whenEnded(app.api, id)).status).toBe('SUCCEEDED');
  expect(backend.arrivalsAt('/carried')).toHaveLength(1);
});

test('unknown mail lets the call in flight finish, and stops the next one', async () => {
  const { api, context } = app;
  let inFlight;
  const first = call(backend.on('/first', (_, response) => void (inFlight = response)));
  const next = call(backend.on('/next', 200), {}, { after: ['first'] });
  const [id] = await startMany(api, await publish(api, { first, next, approval }), 1);
  await backend.waitFor('/first');
  forgotten.add('signal');
  await signal(id);
  await until(() => context.engine.activeRuns.get(id).machine.stoppedAt);
  inFlight.end();
  await whenSetAside(id, 'signal');
  expect(backend.arrivalsAt('/next')).toEqual([]);

  forgotten.clear();
  expect((await whenEnded(api, id)).status).toBe('SUCCEEDED');
  expect(['/first', '/next'].map((path) => backend.arrivalsAt(path).length)).toEqual([1, 1]);
});
