import { expect, onTestFinished, test } from 'vitest';
import { listAudit } from '@/lib/contracts/audit';
import { getRetention, previewRetention, setRetention } from '@/lib/contracts/retention';
import { clock } from '@/lib/core/clock';
import { DAY_MS } from '@/lib/core/time-spans';
import { until } from '@/lib/testing/runs';
import { storeRuns } from '@/lib/testing/stored-runs';
import { startTestApp } from '@/lib/testing/test-app';
import { Retention } from './retention';

test('an admin sees what a shorter retention would remove, confirms it, and is on record', async () => {
  const { api, context, close } = await startTestApp();
  onTestFinished(close);
  const keys = async () => (await context.db.query<any>('select key from run')).map(({ key }) => key);
  await storeRuns(context.db, [
    { key: 'older', created_at: clock.now() - 10 * DAY_MS },
    { key: 'newer', created_at: clock.now() - DAY_MS },
  ]);
  expect(await api(getRetention, {})).toEqual({ days: 30, setBy: null });
  expect(await api(previewRetention, { query: { days: 7 } })).toEqual({ isShorter: true, olderRuns: 1 });

  for (const days of [0, -1, 36_501, '7', undefined]) {
    expect(await api.put('/retention', { days, allowShorter: true })).toMatchObject({ status: 400 });
  }
  const refusal = await api.put('/retention', { days: 7 });
  expect(refusal).toMatchObject({ status: 409, text: expect.stringContaining('up to 1 closed run ') });
  expect(await api(getRetention, {})).toEqual({ days: 30, setBy: null });

  await api(setRetention, { body: { days: null } });
  await new Retention(context.db).removeBatch(clock.now() + 1000 * DAY_MS);
  expect(await keys()).toHaveLength(2);
  expect(await api.put('/retention', { days: 365 })).toMatchObject({ status: 409 });

  const { setBy } = await api(setRetention, { body: { days: 7, allowShorter: true, reason: 'Disk' } });
  await until(async () => (await keys()).length === 1);
  expect(await keys()).toEqual(['newer']);
  expect((await api(listAudit, { query: { q: 'retention.set' } })).items).toMatchObject([
    { actor: setBy, reason: 'Disk', detail: { days: 7, previousDays: null } },
    { actor: setBy, detail: { days: null, previousDays: 30 } },
  ]);
});
