import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { controlDestination } from '@/lib/contracts/destinations';
import { startRun } from '@/lib/contracts/runs';
import { ByteBudget } from '@/lib/core/byte-budget';
import { MIB } from '@/lib/core/limits';
import { StepValues } from '@/lib/run/values/step-values';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { range } from '@/lib/testing/loops';
import { call, publish, recover, runToEnd, until, whenEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);
const mock = forThisFile(startDestination);

const BODY = 'x'.repeat(100_000);
const STEPS = range(12);
/** A workflow's half of it holds three bodies. */
const requestBodies = new ByteBudget({ medium: 7 * BODY.length, large: MIB });

const activeRuns = () => app.context.engine.activeRuns;
const wantsOf = (id) => [...(activeRuns().get(id)?.machine.wants.values() ?? [])];
const callsOf = (id) => wantsOf(id).filter(({ type }) => type === 'call');
const builtCallsOf = (id) => callsOf(id).filter((want) => want.call.shown);

beforeAll(() => void Object.assign(activeRuns().backpressure, { requestBodies }));
afterEach(async () => {
  vi.restoreAllMocks();
  await until(() => requestBodies.used + activeRuns().loader.budget.used === 0, 5000);
});

/** The steps follow a second call, so they have to read the first one's answer back. */
const afterFetching = (body, steps) => ({
  fetch: call(mock.on(`/fetch/${body.length}`, { body }), { method: 'GET' }),
  saved: call(mock.url, {}, { after: ['fetch'] }),
  ...Object.fromEntries(steps.map((step, n) => [`s${n}`, { ...step, after: ['saved'] }])),
});

async function startUploads(url, config = {}, others = []) {
  const uploads = STEPS.map((n) => call(url, { text: `${n} {{ steps.fetch.body }}`, ...config }));
  const workflow = await publish(app.api, afterFetching(BODY, [...uploads, ...others]));
  return (await app.api(startRun, { body: { workflow } })).id;
}

function expectEachSentOnce(path) {
  const bodies = mock.arrivalsAt(path).map(({ body }) => body.replace(BODY, 'body'));
  expect(bodies.sort()).toEqual(STEPS.map((n) => `${n} body`).sort());
}

/** The URL of a path that answers only once `answer` is called. */
function slowPath(path) {
  let answer;
  const answered = new Promise((resolve) => (answer = () => resolve(200)));
  return { url: mock.on(path, () => answered), answer };
}

test('parallel calls keep no body while they wait for room, and do not hold up a small one', async () => {
  const { url, answer } = slowPath('/room');
  const id = await startUploads(url, {}, [call(mock.on('/small', 200))]);
  await Promise.all([mock.waitFor('/room', 3), mock.waitFor('/small')]);
  await until(() => callsOf(id).length === STEPS.length - 3);
  const built = builtCallsOf(id).length;
  answer();
  expect((await whenEnded(app.api, id)).status).toBe('SUCCEEDED');
  expect(built).toBe(0);
  expectEachSentOnce('/room');
});

test('a Cancel sends none of them, and gives back their room', async () => {
  const { url, answer } = slowPath('/cancelled');
  const id = await startUploads(url);
  await mock.waitFor('/cancelled', 3);
  const cancel = recover(app.api, { action: 'cancel', runIds: [id] });
  await until(() => activeRuns().get(id).machine.state.cancelled);
  answer();
  await cancel;
  expect((await whenEnded(app.api, id)).status).toBe('CANCELLED');
  expect(mock.arrivalsAt('/cancelled')).toHaveLength(3);
});

test('a body that was dropped during a backoff is sent again unchanged', async () => {
  const url = mock.on('/resent', 503, 200);
  const upload = call(url, { text: '{{ steps.fetch.body }}', idempotent: true, destination: 'flaky' });
  const workflow = await publish(app.api, afterFetching(BODY, [upload]));
  expect((await runToEnd(app.api, workflow)).status).toBe('SUCCEEDED');
  const [first, second] = mock.arrivalsAt('/resent');
  expect([second.key, second.body === BODY]).toEqual([first.key, true]);
});

test('they wait out a pause parked, and then keep to a cap', async () => {
  const control = (body) => app.api(controlDestination, { params: { name: 'capped' }, body });
  let [inFlight, mostInFlight] = [0, 0];
  const url = mock.on('/capped', async () => {
    mostInFlight = Math.max(mostInFlight, ++inFlight);
    await new Promise(setImmediate);
    inFlight--;
    return 200;
  });
  await control({ paused: true, maxConcurrency: 1 });
  const id = await startUploads(url, { destination: 'capped' });
  await until(async () => (await app.context.db.query(`select from live_run where lane = 'capped'`)).length);
  await control({ paused: false });
  expect((await whenEnded(app.api, id)).status).toBe('SUCCEEDED');
  expect(mostInFlight).toBe(1);
  expectEachSentOnce('/capped');
});

test('values that were read back keep their room while their steps wait for a commit', async () => {
  let mostLoaded = 0;
  const { finishLoad } = StepValues.prototype;
  vi.spyOn(StepValues.prototype, 'finishLoad').mockImplementation(function (step, contents) {
    finishLoad.call(this, step, contents);
    mostLoaded = Math.max(mostLoaded, this.loadedBytes);
  });
  const copy = { type: 'TRANSFORM', config: { value: ['{{ steps.fetch.body }}'] } };
  const vertices = afterFetching('x'.repeat(1_000_000), Array(30).fill(copy));
  expect((await runToEnd(app.api, await publish(app.api, vertices))).status).toBe('SUCCEEDED');
  // One workflow gets half of 16 MiB.
  expect(mostLoaded).toBeLessThanOrEqual(8 * MIB);
});
