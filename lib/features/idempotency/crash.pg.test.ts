import { expect, onTestFinished, test } from 'vitest';
import { createTestDatabase } from '@/lib/testing/database';
import { publish, until } from '@/lib/testing/runs';
import { startServerProcess } from '@/lib/testing/server-process';
import { startTestApp } from '@/lib/testing/test-app';

test('another server answers a repeat after the first was killed between acting and answering', async () => {
  const database = await createTestDatabase();
  const survivor = await startTestApp({ database });
  const doomed = await startServerProcess({ env: database.env });
  onTestFinished(() => doomed.kill().then(survivor.close).then(database.drop));
  const workflow = await publish(survivor.api, { approval: { type: 'WAIT', config: { signal: 'go' } } });
  const start = ({ api }) => api.post('/runs?wait=50', { workflow }, { 'idempotency-key': 'order-4711' });
  const runs = async () => (await survivor.api.get('/runs')).body.items;

  const lost = start(doomed).catch(() => 'lost');
  const { id } = await until(async () => (await runs())[0]);
  // Parked, so that the survivor need not wait for the dead server's lease to run out.
  const parked = 'select from live_run where owner is null and wake_at is null';
  await until(async () => (await survivor.context.db.query(parked)).length);
  await doomed.kill();
  expect(await lost).toBe('lost');

  const repeat = start(survivor);
  await survivor.api.post(`/runs/${id}/signals/go`, {});
  expect(await repeat).toMatchObject({ status: 201, body: { id, status: 'SUCCEEDED' } });
  expect(await runs()).toHaveLength(1);
});
