import { beforeAll, expect, test } from 'vitest';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { call, publish, readRun, recover, runToEnd, until, whenEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);
const backend = forThisFile(startDestination);
let api;
beforeAll(() => void (api = app.api));

const value = (value, vertex = {}) => ({ type: 'TRANSFORM', config: { value }, ...vertex });
const statuses = (run) =>
  Object.fromEntries(Object.entries(run.steps).map(([name, { status }]) => [name, status]));
const begin = async (workflow, input = {}) => (await api.post('/runs', { workflow, input })).body;

test.concurrent('passes outputs down a chain, and reads back as it answered', async () => {
  const workflow = await publish(
    api,
    {
      invoice: call(backend.on('/invoice', { json: { total: 1999 } }), { method: 'GET' }),
      charge: call(
        backend.on('/charge', 200),
        { body: { amount: '{{ steps.invoice.body.total }}' } },
        { after: ['invoice'] },
      ),
    },
    { output: { euros: '{{ steps.invoice.body.total / 100 }}' } },
  );
  const run = await runToEnd(api, workflow);
  expect(run).toMatchObject({ status: 'SUCCEEDED', version: 1, output: { euros: 19.99 }, error: null });
  expect(backend.arrivalsAt('/charge').map(({ body }) => body)).toEqual(['{"amount":1999}']);
  expect(await readRun(api, run.id)).toEqual(run);
});

test.concurrent(
  'skips a false branch and what follows it alone, and runs a join with one live branch',
  async () => {
    const workflow = await publish(api, {
      yes: value(1, { when: 'input.go' }),
      no: value(2, { when: '!input.go' }),
      afterNo: value(3, { after: ['no'] }),
      join: value('{{ has(steps.no) }}', { after: ['yes', 'afterNo'] }),
    });
    const run = await runToEnd(api, workflow, { go: true });
    expect(statuses(run)).toEqual({ yes: 'SUCCEEDED', no: 'SKIPPED', afterNo: 'SKIPPED', join: 'SUCCEEDED' });
    expect(run.steps.join.output).toBe(false);
  },
);

test.concurrent('a failure starts nothing new, but the call in flight is recorded', async () => {
  const slow = backend.on('/slow', async () => {
    await until(async () => (await readRun(api, (await started).id)).steps.bad.status === 'FAILED');
    return 200;
  });
  const workflow = await publish(api, {
    slow: call(slow),
    bad: call(backend.on('/bad', async () => (await backend.waitFor('/slow'), 400))),
    next: call(backend.on('/next', 200), {}, { after: ['slow'] }),
  });
  const started = begin(workflow);
  const run = await whenEnded(api, (await started).id);
  expect(statuses(run)).toEqual({ slow: 'SUCCEEDED', bad: 'FAILED', next: 'PENDING' });
  expect(run.error).toMatchObject({ vertex: 'bad', kind: 'http_error', effect: 'none', httpStatus: 400 });
  expect(backend.arrivalsAt('/next')).toEqual([]);
});

test.concurrent('a missing field fails the step and takes no branch', async () => {
  const workflow = await publish(api, {
    dunning: call(backend.on('/dunning', 200), {}, { when: 'input.plan != "free"' }),
  });
  const { error } = await runToEnd(api, workflow);
  expect(error).toMatchObject({ kind: 'expression', message: expect.stringContaining('input.plan') });
  expect(backend.arrivalsAt('/dunning')).toEqual([]);
});

test.concurrent("a run's output can fail, and be resolved", async () => {
  const run = await runToEnd(api, await publish(api, { a: value(1) }, { output: '{{ input.absent }}' }));
  expect(run.error).toMatchObject({ vertex: '(output)', kind: 'expression' });
  await recover(api, { action: 'resolve', mode: 'continue', runIds: [run.id], output: 7 });
  expect(await readRun(api, run.id)).toMatchObject({ status: 'SUCCEEDED', output: 7 });
});

test.concurrent('a key starts one run, however many requests race for it', async () => {
  const workflow = await publish(api, { only: call(backend.on('/keyed', 200)) });
  const answers = await Promise.all(
    Array.from({ length: 8 }, () => api.post('/runs?wait=20', { workflow, key: 'k' })),
  );
  expect(answers.map(({ status }) => status).sort()).toEqual([...Array(7).fill(200), 201]);
  expect(new Set(answers.map(({ body }) => `${body.id} ${body.status}`))).toEqual(
    new Set([`${answers[0].body.id} SUCCEEDED`]),
  );
  const batch = await api.post('/runs/batch', { workflow, runs: [{ key: 'k' }, { key: 'l' }, { key: 'l' }] });
  expect(batch.body.ids[0]).toBe(answers[0].body.id);
  expect(batch.body.ids[2]).toBe(batch.body.ids[1]);
  await whenEnded(api, batch.body.ids[1]);
  expect(backend.arrivalsAt('/keyed')).toHaveLength(2);
});

test.concurrent('a request past a limit or with a bad part names the place and stores nothing', async () => {
  const workflow = await publish(api, { a: value(1) }, { inputSchema: { type: 'object' } });
  const deep = JSON.parse(`${'{"a":'.repeat(101)}1${'}'.repeat(101)}`);
  const refusals = [
    ['/runs', { workflow: 'absent' }, 404, /workflow.*absent/],
    ['/runs', { workflow: 'gradual_deploy' }, 400, /deployment/],
    ['/runs', { workflow, inptu: {} }, 400, /inptu/],
    ['/runs', { workflow, key: 'a\0b' }, 400, /key.*NUL/],
    ['/runs', { workflow, input: { text: 'é'.repeat(600_000) } }, 413, /input.*1 MiB/],
    ['/runs', { workflow, input: deep }, 400, /100/],
    ['/runs/batch', { workflow, runs: [{ input: {} }, { input: 5 }] }, 400, /runs\[1\]\.input/],
    ['/runs/batch', { workflow, runs: Array(10_001).fill({}) }, 400, /10,000/],
  ];
  for (const [path, body, status, detail] of refusals) {
    expect(await api.post(path, body)).toMatchObject({
      status,
      body: { detail: expect.stringMatching(detail) },
    });
  }
  expect((await api.get(`/runs?workflow=${workflow}`)).body.items).toEqual([]);
});

test.concurrent('a DELAY ends on time, and a long one is parked', async () => {
  const workflow = await publish(api, { nap: { type: 'DELAY', config: { seconds: '{{ input.seconds }}' } } });
  const short = await runToEnd(api, workflow, { seconds: 0.3 });
  expect(Date.parse(short.endedAt) - Date.parse(short.createdAt)).toBeGreaterThanOrEqual(300);
  const long = await begin(workflow, { seconds: 3600 });
  expect(long.steps.nap).toMatchObject({ status: 'WAITING', waitingFor: { until: expect.any(String) } });
  expect(await app.context.db.query('select owner from live_run where run_id = $1', [long.id])).toEqual([
    { owner: null },
  ]);
  await recover(api, { action: 'cancel', runIds: [long.id] });
  expect(statuses(await readRun(api, long.id))).toEqual({ nap: 'CANCELLED' });
});

test.concurrent(
  'a signal that no WAIT of the version has is refused, with the names that it has',
  async () => {
    const wait = (signal) => ({ type: 'WAIT', config: { signal } });
    const { id } = await begin(await publish(api, { a: wait('approve'), b: wait('ship'), c: wait('ship') }));
    const refused = await api.post(`/runs/${id}/signals/aprove`, {});
    expect(refused.status).toBe(400);
    expect(refused.body.detail).toMatch(/no signal "aprove".*: approve, ship$/);

    const red = await runToEnd(api, await publish(api, { a: value('{{ input.absent }}') }));
    expect((await api.post(`/runs/${red.id}/signals/go`, {})).body.detail).toContain('has no WAIT');
  },
);

test.concurrent('a signal is kept if it comes early, and each is used once', async () => {
  const wait = (after) => ({ type: 'WAIT', config: { signal: 'go' }, after: [after] });
  const gate = backend.on('/gate', 400, 200);
  const workflow = await publish(api, { gate: call(gate), first: wait('gate'), second: wait('first') });
  const { id } = await runToEnd(api, workflow);
  expect((await api.post(`/runs/${id}/signals/go`, { n: 1 })).status).toBe(202);
  await api.post('/recoveries', { action: 'retry', runIds: [id] });
  await until(async () => (await readRun(api, id)).steps.second.waitingFor?.signal === 'go');
  await api.post(`/runs/${id}/signals/go`, { n: 2 });
  const { steps } = await whenEnded(api, id);
  expect([steps.first.output, steps.second.output]).toEqual([{ n: 1 }, { n: 2 }]);
  expect((await api.post(`/runs/${id}/signals/go`, {})).status).toBe(409);
});
