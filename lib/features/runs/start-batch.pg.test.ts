import { expect, onTestFinished, test } from 'vitest';
import { startBatch } from '@/lib/contracts/runs';
import { publish } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

test('a batch that takes several statements is stored whole or not at all, and each key once', async () => {
  const { api, context, close } = await startTestApp();
  onTestFinished(close);
  const workflow = await publish(api, { wait: { type: 'DELAY', config: { seconds: 3600 } } });
  const input = { text: 'x'.repeat(600_000) };
  const body = { workflow, runs: ['a', 'b', 'c', 'a', 'last'].map((key) => ({ key, input })) };
  const storedIds = async () =>
    (await context.db.query('select id from run order by key')).map(({ id }) => id);

  await context.db.query(`alter table run add constraint refuses_last check (key <> 'last')`);
  expect((await api.post('/runs/batch', body)).status).toBeGreaterThanOrEqual(400);
  expect(await storedIds()).toEqual([]);

  await context.db.query('alter table run drop constraint refuses_last');
  const { ids } = await api(startBatch, { body });
  const [a, b, c, last] = await storedIds();
  expect(ids).toEqual([a, b, c, a, last]);
});
