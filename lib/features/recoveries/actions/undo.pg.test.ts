import { beforeAll, expect, test } from 'vitest';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { call, publish, readRun, recover, runToEnd, startMany, whenAllEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);
const backend = forThisFile(startDestination);
let api;
beforeAll(() => void (api = app.api));

const sends = (path) => backend.arrivalsAt(path).length;
const dryRun = async (request) => (await api.post('/recoveries', { ...request, dryRun: true })).body;
/** Each test has a destination of its own, so that one's failures do not slow another. */
const at = (path, replies, config = {}, vertex = {}) =>
  call(backend.on(path, ...replies), { destination: path.split('/')[1], ...config }, vertex);

test.concurrent('undo runs last first, goes red if a call fails, and repeats none', async () => {
  const undo = (name, ...replies) => ({
    url: backend.on(`/undo/un${name}`, ...replies),
    method: 'POST',
    body: `{{ steps.${name}.body.id }}`,
  });
  const workflow = await publish(api, {
    reserve: at('/undo/reserve', [{ json: { id: 'r1' } }], {}, { undo: undo('reserve', 400, 200) }),
    declined: at(
      '/undo/declined',
      [402],
      { acceptStatus: [402] },
      { after: ['reserve'], undo: undo('declined', 200) },
    ),
    charge: at(
      '/undo/charge',
      [{ json: { id: 'c1' } }],
      {},
      { after: ['declined'], undo: undo('charge', 200) },
    ),
    ship: at('/undo/ship', [400], {}, { after: ['charge'], undo: undo('ship', 200) }),
  });
  const { id } = await runToEnd(api, workflow);
  expect(await recover(api, { action: 'undo', runIds: [id] })).toMatchObject({ failedAgain: 1 });
  expect((await readRun(api, id)).error).toMatchObject({ vertex: 'undo:reserve', httpStatus: 400 });
  expect(await recover(api, { action: 'retry', runIds: [id] })).toMatchObject({ succeeded: 1 });
  expect(await readRun(api, id)).toMatchObject({
    status: 'UNDONE',
    steps: { charge: { undo: { status: 'SUCCEEDED' } } },
  });
  const undone = backend.arrivals.filter(({ path }) => path.startsWith('/undo/un'));
  expect(undone.map(({ body }) => body)).toEqual(['"c1"', '"r1"', '"r1"']);
  expect(sends('/undo/ship')).toBe(1);
  expect(await dryRun({ action: 'start_over', runIds: [id] })).toMatchObject({
    repeatedWrites: [{ vertex: 'declined' }],
  });
});

test.concurrent.each([
  ['a refused POST', true, () => at('/byhand/refused', [400])],
  ['a POST that was never sent', true, () => at('/byhand/unsent', [200], { body: '{{ input.absent }}' })],
  [
    'a loop that never began',
    true,
    () => ({ type: 'FOR_EACH', config: { items: '{{ input.absent }}', workflow: 'any' } }),
  ],
  ['a GET that was never sent', false, () => call(`${backend.url}/{{ input.absent }}`, { method: 'GET' })],
])('resolving %s guards Start over: %s, and Undo sends nothing for it', async (_, guarded, vertex) => {
  const workflow = await publish(api, {
    charge: { ...vertex(), undo: { url: `${backend.url}/byhand/undo`, method: 'POST' } },
    check: { type: 'ASSERT', config: { that: 'false' }, after: ['charge'] },
  });
  const runIds = [(await runToEnd(api, workflow)).id];
  expect(await dryRun({ action: 'start_over', runIds })).toMatchObject({ eligible: 1 });
  await recover(api, { action: 'resolve', mode: 'continue', output: {}, runIds });
  const expected = guarded
    ? { eligible: 0, repeatedWrites: [{ vertex: 'charge' }] }
    : { eligible: 1, repeatedWrites: [] };
  expect(await dryRun({ action: 'start_over', runIds })).toMatchObject(expected);
  await recover(api, { action: 'undo', runIds });
  expect(sends('/byhand/undo')).toBe(0);
  expect(await dryRun({ action: 'start_over', runIds })).toMatchObject(expected);
});

test.concurrent('undo leaves a write that may have gone through, and its preview names it', async () => {
  const undo = (name) => ({ url: backend.on(`/doubt/un${name}`, 200), method: 'POST' });
  const workflow = await publish(api, {
    reserve: at('/doubt/reserve', [200], {}, { undo: undo('reserve') }),
    charge: at('/doubt/charge', [500], {}, { after: ['reserve'], undo: undo('charge') }),
  });
  const request = { action: 'undo', runIds: [(await runToEnd(api, workflow)).id] };
  const said = { repeatedWrites: [], notUndone: [{ workflow, vertex: 'charge', count: 1 }] };
  expect(await dryRun(request)).toMatchObject({ ...said, eligible: 0 });
  expect(await dryRun({ ...request, allowRepeat: true })).toMatchObject({ ...said, eligible: 1 });
  await recover(api, { ...request, allowRepeat: true });
  expect([sends('/doubt/unreserve'), sends('/doubt/uncharge')]).toEqual([1, 0]);
});

test.concurrent.for(['PUT', 'DELETE'])('undo names a %s that was cancelled in doubt', async (method) => {
  const undo = { url: backend.on(`/${method}/undo`, 200), method: 'POST' };
  const workflow = await publish(api, { set: at(`/${method}/set`, ['reset'], { method }, { undo }) });
  const runIds = await startMany(api, workflow, 1);
  await backend.waitFor(`/${method}/set`);
  await recover(api, { action: 'cancel', runIds });
  expect(await dryRun({ action: 'undo', runIds })).toMatchObject({
    skips: [{ reason: 'undo_uncertain' }],
    notUndone: [{ workflow, vertex: 'set', count: 1 }],
  });
});

test('undo names only the step in doubt, or every one that it leaves if that was not stored', async () => {
  const undo = { url: backend.on('/which/undo', 200), method: 'POST' };
  const workflow = await publish(api, {
    charge: at('/which/charge', [500], {}, { undo }),
    unreached: at('/which/set', [200], { method: 'PUT' }, { after: ['charge'], undo }),
  });
  const { id } = await runToEnd(api, workflow);
  const named = async () =>
    (await dryRun({ action: 'undo', runIds: [id] })).notUndone.map(({ vertex }) => vertex);
  expect(await named()).toEqual(['charge']);
  await app.context.db.query('update run set undo_doubts = null where id = $1', [id]);
  expect(await named()).toEqual(['charge', 'unreached']);
});

test.concurrent('a run whose only write is in doubt has nothing to undo, even with allowRepeat', async () => {
  const undo = { url: backend.on('/only/refund', 200), method: 'POST' };
  const workflow = await publish(api, { charge: at('/only/charge', [500], {}, { undo }) });
  const runIds = [(await runToEnd(api, workflow)).id];
  expect(await dryRun({ action: 'undo', runIds, allowRepeat: true })).toMatchObject({
    skips: [{ reason: 'nothing_to_undo' }],
  });
});

test.concurrent('undo by filter reaches successes only when the filter names them', async () => {
  const refund = { url: backend.on('/bulk/refund', 200), method: 'POST' };
  const workflow = await publish(api, { charge: at('/bulk/charge', [200], {}, { undo: refund }) });
  await startMany(api, workflow, 30);
  await whenAllEnded(api, workflow);
  expect(await dryRun({ action: 'undo', filter: { workflow } })).toMatchObject({ total: 0 });
  expect(await recover(api, { action: 'undo', filter: { workflow, status: 'SUCCEEDED' } })).toMatchObject({
    succeeded: 30,
  });
  expect(sends('/bulk/refund')).toBe(30);
});
