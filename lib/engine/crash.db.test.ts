import { afterAll, beforeAll, expect, test } from 'vitest';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import {
  call,
  publish,
  readRun,
  startMany,
  until,
  whenAllEnded,
  whenEnded,
  whenRecoveryStops,
} from '@/lib/testing/runs';
import { startServerProcess } from '@/lib/testing/server-process';

const RUNS = 800;
let database, backend, server;
beforeAll(async () => {
  [database, backend] = await Promise.all([createTestDatabase(), startDestination()]);
  server = await startServerProcess({ env: database.env });
});
afterAll(async () => {
  await server.kill();
  await Promise.all([database.drop(), backend.close()]);
});

const countBy = (arrivals) =>
  arrivals.reduce((all, { body }) => all.set(body, (all.get(body) ?? 0) + 1), new Map());
const listAll = async (filter) => (await server.api.get(`/runs?limit=1000&${filter}`)).body.items;

test('after kill -9 every run ends, no finished step is sent again, and backoffs and recoveries go on', async () => {
  const { api } = server;
  // Before the kill, calls for these runs hang, so that they are certainly in flight.
  let killed = false;
  const hangsFor = (n) => (arrival) => (!killed && arrival.body === String(n) ? 'hang' : 200);
  const step = (name, hanging, config, after) =>
    call(backend.on(`/${name}`, hangsFor(hanging)), { body: '{{ input.n }}', ...config }, { after });
  const workflow = await publish(api, {
    first: step('first', RUNS - 1, {}, []),
    keyed: step('keyed', 1, { idempotent: true }, ['first']),
    plain: step('plain', 2, {}, ['keyed']),
  });

  let refusing = true;
  const fixable = call(
    backend.on('/fixable', () => (refusing ? 400 : killed ? 200 : 'hang')),
    { method: 'PUT', destination: 'fixable' },
  );
  const recovered = await publish(api, { fixable });
  await startMany(api, recovered, 50);
  await whenAllEnded(api, recovered);
  refusing = false;
  const recovery = (await api.post('/recoveries', { action: 'retry', filter: { workflow: recovered } })).body;

  const down = call(backend.on('/down', { status: 503, headers: { 'retry-after': '5' } }, 503), {
    destination: 'down',
    refusedStatus: [503],
  });
  const backsOff = await publish(api, { down });

  const ids = await startMany(api, workflow, RUNS);
  await until(
    () => countBy(backend.arrivalsAt('/plain')).has('2') && backend.arrivalsAt('/first').length > RUNS / 4,
  );
  const [backingOff] = await startMany(api, backsOff, 1);
  await until(async () => (await readRun(api, backingOff)).steps.down.attempts[0]?.retryAt);
  await server.kill();
  expect(backend.arrivalsAt('/plain').length).toBeLessThan(RUNS - 1);
  killed = true;
  await server.restart();

  const counts = await whenAllEnded(api, workflow);
  expect(counts.SUCCEEDED + counts.FAILED).toBe(RUNS);
  const red = await listAll(`workflow=${workflow}&status=FAILED`);
  expect(new Set(red.map(({ error }) => `${error.kind} ${error.effect}`))).toEqual(
    new Set(['interrupted unknown']),
  );
  expect(red.map(({ error }) => error.vertex)).not.toContain('keyed');
  expect(red.map(({ id }) => id)).toContain(ids[2]);
  for (const path of ['/first', '/plain'])
    expect(Math.max(...countBy(backend.arrivalsAt(path)).values())).toBe(1);

  const resent = [...countBy(backend.arrivalsAt('/keyed'))].filter(([, count]) => count > 1).map(([n]) => n);
  expect(resent).toContain('1');
  for (const n of resent) {
    const { attempts } = (await readRun(api, ids[n])).steps.keyed;
    expect(attempts.map(({ error }) => error?.kind)).toEqual(['interrupted', undefined]);
    expect(attempts[1].key).toBe(attempts[0].key);
  }

  expect(await whenRecoveryStops(api, recovery.id)).toMatchObject({ status: 'DONE', succeeded: 50 });
  await whenEnded(api, backingOff);
  const [firstSend, secondSend, ...rest] = backend.arrivalsAt('/down');
  expect(secondSend.time - firstSend.time).toBeGreaterThanOrEqual(5000);
  expect(rest).toHaveLength(2);
}, 120_000);
