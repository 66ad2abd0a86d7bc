import { expect, test } from 'vitest';
import { forThisFile } from '@/lib/testing/for-this-file';
import { publish, startMany, until, whenEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);

test('health is 503 while claims fail though commits work, and 200 once runs move again', async () => {
  const { api, context } = app;
  const whenHealthIs = (status) =>
    until(async () => {
      context.engine.wake();
      const answer = await api.get('/health');
      return answer.status === status && answer;
    });
  const workflow = await publish(api, { pass: { type: 'TRANSFORM', config: { value: 1 } } });
  await context.db.query('alter table live_run add constraint unclaimable check (owner is null)');
  const [id] = await startMany(api, workflow, 1);
  expect((await whenHealthIs(503)).text).toContain('cannot take up runs');
  await context.db.query('alter table live_run drop constraint unclaimable');
  await whenHealthIs(200);
  expect(await whenEnded(api, id)).toMatchObject({ status: 'SUCCEEDED' });
});
