import { expect, onTestFinished, test } from 'vitest';
import { countRuns } from '@/lib/contracts/monitor';
import { controlRecovery, createRecovery, getRecovery } from '@/lib/contracts/recoveries';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { call, publish, startMany, until, whenAllEnded, whenRecoveryStops } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const RUNS = 240;

test('a recovery is paused, resumed, carried over a restart and aborted by three workers, and charges no run twice', async () => {
  const database = await createTestDatabase();
  const backend = await startDestination();
  const startWorkers = () =>
    Promise.all(
      [0, 1, 2].map(() =>
        startTestApp({ database, env: { SEAWALL_SECRET_KEY: 'one-key-for-every-worker' } }),
      ),
    );
  let workers = await startWorkers();
  const stopWorkers = () => Promise.all(workers.map((worker) => worker.close()));
  onTestFinished(async () => {
    await stopWorkers();
    await Promise.all([backend.close(), database.drop()]);
  });
  const api = (index: number) => workers[index]!.api;

  const workflow = await publish(api(0), {
    charge: call(backend.on('/charge', 400), { body: '{{ input.n }}' }),
  });
  await startMany(api(0), workflow, RUNS);
  await whenAllEnded(api(0), workflow);

  // Answers are kept back beyond `allowed`, so that the recovery cannot finish before the test has acted on it.
  const charged: string[] = [];
  let allowed = 0;
  backend.on('/charge', async ({ body }) => {
    const place = charged.push(body);
    await until(() => place <= allowed);
    return { delayMs: 30 };
  });
  const retry = async (index: number) =>
    (
      (await api(index)(createRecovery, { body: { action: 'retry', filter: { workflow: [workflow] } } })) as {
        id: string;
      }
    ).id;
  const id = await retry(0);
  const read = (index: number) => api(index)(getRecovery, { params: { id } });

  /** Lets a few more charges through, stops the recovery on that worker, and gives it once no run is under way. */
  async function stopAfterSome(index: number, control: 'pause' | 'abort') {
    await until(() => charged.length > allowed);
    allowed = charged.length;
    await until(() => charged.length > allowed);
    const stopped = await api(index)(controlRecovery, { params: { id, control } });
    allowed = stopped.succeeded + stopped.underWay;
    await until(async () => (await read(index)).underWay === 0);
    const settled = await read(index);
    expect([charged.length, settled.succeeded]).toEqual([allowed, allowed]);
    return settled;
  }

  const paused = await stopAfterSome(1, 'pause');
  expect(paused).toMatchObject({ status: 'PAUSED', pending: RUNS - allowed });

  await stopWorkers();
  workers = await startWorkers();
  expect(await read(2)).toEqual(paused);

  await api(2)(controlRecovery, { params: { id, control: 'resume' } });
  await until(() => charged.length > allowed);
  // A worker that is stopping takes no more turns, and waits for its calls in flight.
  const stopping = stopWorkers();
  allowed = Infinity;
  await stopping;
  allowed = charged.length;
  workers = await startWorkers();

  const aborted = await stopAfterSome(0, 'abort');
  const left = RUNS - allowed;
  expect(left).toBeGreaterThan(0);
  expect(aborted).toMatchObject({
    status: 'ABORTED',
    pending: 0,
    skips: [{ reason: 'aborted', count: left }],
  });
  expect(await api(1)(countRuns, { query: {} })).toMatchObject({ FAILED: left, RUNNING: 0 });
  expect((await api(2).post(`/recoveries/${id}/resume`)).status).toBe(409);

  // Two operators at once retry what is left.
  allowed = Infinity;
  const rest = await Promise.all([1, 2].map(async (index) => whenRecoveryStops(api(0), await retry(index))));
  expect(rest[0]!.succeeded + rest[1]!.succeeded).toBe(left);
  expect([charged.length, new Set(charged).size]).toEqual([RUNS, RUNS]);
});
