import { beforeAll, expect, test } from 'vitest';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);
const server = forThisFile(() => startDestination({ json: { due: [{ id: 7 }], declined: true } }));
const drill = (name: string, body?: object) => app.api.post(`/workflows/${name}/drills`, body);

beforeAll(async () => {
  const call = (config) => ({ type: 'GATEWAY', config: { url: server.url, ...config } });
  const charge = call({ method: 'POST', body: { id: '{{ input.id }}' } });
  const dunning = { ...charge, after: ['charge'], when: 'steps.charge.body.declined == true' };
  const each = {
    type: 'FOR_EACH',
    after: ['list'],
    config: { items: '{{ steps.list.body.due }}', workflow: 'renew' },
  };
  await app.api.post('/workflows', { name: 'renew', vertices: { charge, dunning } });
  await app.api.post('/workflows', { name: 'nightly', vertices: { list: call(), each } });
  await app.api.post('/workflows', { name: 'nightly', vertices: { only: call() } });
});

test('sends nothing and leaves no trace', async () => {
  const { status, body } = await drill('nightly');
  expect([status, body.version, body.sampleRunId, body.warnings]).toEqual([200, 1, null, []]);
  expect(body.calls.map(({ vertex, forced }) => [vertex, forced])).toEqual([
    ['list', false],
    ['each/charge', false],
    ['each/dunning', true],
  ]);
  expect(server.arrivals).toEqual([]);
  for (const path of ['/runs', '/incidents']) expect((await app.api.get(path)).body.items).toEqual([]);
  expect(await app.context.db.prisma.destination.count()).toBe(0);
});

test("borrows a successful run's answers, for the children too", async () => {
  const run = (await app.api.post('/runs?wait=30', { workflow: 'nightly' })).body;
  const { body } = await drill('nightly');
  expect([run.status, body.sampleRunId, body.calls[2].forced]).toEqual(['SUCCEEDED', run.id, false]);
  expect(server.arrivals).toHaveLength(3);
});

test('drills a version that is not live', async () => {
  expect((await drill('nightly', { version: 2 })).body.calls).toMatchObject([{ vertex: 'only' }]);
});

test.each([
  ['absent', {}, 404, 'absent'],
  ['nightly', { version: 9 }, 404, 'no version 9'],
  ['nightly', { outputs: { lst: {} } }, 400, 'outputs.lst'],
  ['gradual_deploy', {}, 400, 'no calls'],
])('refuses %s with %j', async (name, request, status, detail) => {
  expect((await drill(name, request)).body).toMatchObject({
    status,
    detail: expect.stringContaining(detail),
  });
});
