import { expect, onTestFinished, test } from 'vitest';
import { startRun } from '@/lib/contracts/runs';
import { publish, readRun, recover, until } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';
import { removeOldRuns } from './retention';

test('a success goes with its key, and a failure only once it is resolved', async () => {
  const { api, context, close } = await startTestApp({ env: { SEAWALL_RETENTION_DAYS: '0.000005' } });
  onTestFinished(close);
  const workflow = await publish(api, { check: { type: 'ASSERT', config: { that: 'input.ok' } } });
  const run = (key: string, ok: boolean) =>
    api(startRun, { query: { wait: 30 }, body: { workflow, key, input: { ok } } });
  const whenGone = (id: string) =>
    until(async () => {
      context.engine.runJobSoon(removeOldRuns(context).name);
      return (await api.get(`/runs/${id}`)).status === 404;
    });

  const red = await run('red', false);
  const green = await run('green', true);
  await whenGone(green.id);
  expect(await readRun(api, red.id)).toMatchObject({ status: 'FAILED' });
  const again = await run('green', true);
  expect(again.id).not.toBe(green.id);

  const recovery = await recover(api, { action: 'resolve', mode: 'close', runIds: [red.id] });
  await Promise.all([whenGone(red.id), whenGone(again.id)]);
  expect((await api.get(`/recoveries/${recovery.id}`)).body).toMatchObject({ total: 1, succeeded: 1 });
  expect(
    await context.db.query('select run_id from journal union all select run_id from recovery_item'),
  ).toEqual([]);
});
