import { once } from 'node:events';
import { request } from 'node:http';
import { beforeAll, expect, test, vi } from 'vitest';
import { bearer } from '@/lib/contracts/call-route';
import { countRuns } from '@/lib/contracts/monitor';
import { API_BASE } from '@/lib/contracts/route';
import { startBatch, startRun } from '@/lib/contracts/runs';
import type { Json, JsonObject } from '@/lib/core/json';
import { MIB } from '@/lib/core/limits';
import { TEST_ADMIN_TOKEN } from '@/lib/testing/api-client';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { loopOver, range } from '@/lib/testing/loops';
import {
  call,
  publish,
  readRun,
  recover,
  runToEnd,
  startMany,
  until,
  whenAllEnded,
} from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';
import { overflowQueueOf } from '../admission/overflow-queue';

const app = forThisFile(startTestApp);
const mock = forThisFile(startDestination);
const chargeMock = forThisFile(startDestination);
let charges: string;

beforeAll(async () => void (charges = await publish(app.api, { charge: call(chargeMock.url) })));

const LIST = JSON.stringify(range(200));
/** About 10 ms. */
const SLOW = `{{ size(${LIST}.filter(a, ${LIST}.exists(b, a * b < 0))) }}`;
const transform = (value: Json, vertex: JsonObject = {}) => ({
  type: 'TRANSFORM',
  config: { value },
  ...vertex,
});

const expectChargeToSucceed = async () => expect((await runToEnd(app.api, charges)).status).toBe('SUCCEEDED');
const countsOf = (workflow: string) => app.api(countRuns, { query: { workflow: [workflow] } });

async function overflowOf(workflow: string): Promise<number> {
  const waitQueue = overflowQueueOf(workflow);
  return (await app.context.db.query('select from live_run where lane = $1', [waitQueue])).length;
}

async function cancelAll(workflow: string) {
  await recover(app.api, { action: 'cancel', filter: { workflow, status: 'RUNNING' } });
  return whenAllEnded(app.api, workflow);
}

test("a charge passes a backlog of slow expressions, whose excess waits outside memory until it's cancelled", async () => {
  const workflow = await publish(app.api, { slow: transform(SLOW) });
  await startMany(app.api, workflow, 1500);
  await until(() => overflowOf(workflow));
  await expectChargeToSucceed();
  expect((await countsOf(workflow)).RUNNING).toBeGreaterThan(750);
  expect((await cancelAll(workflow)).CANCELLED).toBeGreaterThan(250);
});

test('a charge passes one run of many slow steps, and a loop of many slow inputs', async () => {
  const steps = range(499).map((n) => [`s${n}`, transform(SLOW, { after: n ? [`s${n - 1}`] : [] })] as const);
  const workflows = [
    await publish(app.api, Object.fromEntries(steps)),
    await publish(app.api, { loop: loopOver(charges, { items: range(10_000), input: SLOW }) }),
  ];
  for (const workflow of workflows) {
    const { id } = await app.api(startRun, { body: { workflow } });
    await expectChargeToSucceed();
    expect((await readRun(app.api, id)).status).toBe('RUNNING');
    expect((await cancelAll(workflow)).CANCELLED).toBe(1);
  }
});

test("a write's answer is stored while the slow steps after it still take their turns", async () => {
  const after = (n: number) => ({ after: [n ? `s${n - 1}` : 'charge'] });
  const steps = range(499).map((n) => [`s${n}`, transform([SLOW, SLOW], after(n))] as const);
  const workflow = await publish(app.api, { charge: call(chargeMock.url), ...Object.fromEntries(steps) });
  const { id } = await app.api(startRun, { body: { workflow } });
  const answers = `select from journal where run_id = $1 and events like '%"type":"answer"%'`;
  await until(async () => (await app.context.db.query(answers, [id])).length);
  expect((await cancelAll(workflow)).CANCELLED).toBe(1);
});

test('large requests and answers wait for room, charges pass them, and each is sent once', async () => {
  let answer!: () => void;
  const mayAnswer = new Promise<void>((resolve) => (answer = resolve));
  const body = 'x'.repeat(2 * MIB);
  const url = mock.on('/large', async (arrival) => {
    arrival.body = '';
    await mayAnswer;
    return { body };
  });
  const config = { idempotent: true, body: '{{ input }}'.repeat(32) };
  const workflow = await publish(app.api, { large: call(url, config) });
  const runs = range(40).map(() => ({ input: 'x'.repeat(64_000) }));
  await app.api(startBatch, { body: { workflow, runs } });

  // Of 96 MiB for request bodies one workflow gets half. One more waits in memory, and the rest in its wait queue.
  await until(async () => mock.arrivalsAt('/large').length + 1 + (await overflowOf(workflow)) === 40);
  await expectChargeToSucceed();
  expect(mock.arrivalsAt('/large')).toHaveLength(24);
  answer();
  expect((await whenAllEnded(app.api, workflow)).SUCCEEDED).toBe(40);
  expect(mock.arrivalsAt('/large')).toHaveLength(40);
});

test('while a caller has used up its room, a large request gets 429 and is sent again, and a small one passes', async () => {
  const headers = { ...bearer(TEST_ADMIN_TOKEN), 'content-length': 32 * MIB };
  const unfinished = request(`${app.url}${API_BASE}/runs/batch`, { method: 'POST', headers });
  unfinished.on('error', () => {});
  // More than a socket buffers, so the server has begun to read it.
  if (!unfinished.write(Buffer.alloc(31 * MIB, ' '))) await once(unfinished, 'drain');

  const workflow = await publish(app.api, { pass: transform(1) });
  const runs = range(3).map(() => ({ input: 'x'.repeat(500_000) }));
  const fetched = vi.spyOn(globalThis, 'fetch');
  try {
    const batch = app.api(startBatch, { body: { workflow, runs } });
    const refusal = (await fetched.mock.results[0]!.value) as Response;
    expect([refusal.status, refusal.headers.get('retry-after')]).toEqual([429, '1']);
    await expectChargeToSucceed();
    unfinished.destroy();
    expect((await batch).ids).toHaveLength(3);
  } finally {
    fetched.mockRestore();
  }
  expect((await whenAllEnded(app.api, workflow)).SUCCEEDED).toBe(3);
});

test('a batch of ten million empty objects is refused before they are built', async () => {
  const { status, text } = await app.api.post('/runs/batch', `{"runs":[${'{},'.repeat(1e7)}{}]}`);
  expect([status, text]).toEqual([413, expect.stringContaining('3,000,000 lists and objects')]);
});
