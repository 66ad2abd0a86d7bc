import { expect, onTestFinished, test } from 'vitest';
import { createDeployment, getDeployment } from '@/lib/contracts/deployments';
import { recover, until, whenAllEnded } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';
import { stageBadRelease } from './bad-release';
import { startMock } from './mock/mock';

test("the demo's bad release gets runs once it is deployed, rolls back, and Start over cures it", async () => {
  const [app, mock] = await Promise.all([startTestApp(), startMock()]);
  onTestFinished(() => app.close().then(mock.close));
  await stageBadRelease(app.api, mock);
  expect((await app.api.get('/runs')).body.items).toEqual([]);

  const body = { version: 2, stages: [25, 100] };
  const { id } = await app.api(createDeployment, { params: { name: 'tax_quote' }, body });
  await until(async () => (await app.api(getDeployment, { params: { id } })).status === 'ROLLED_BACK');
  const { FAILED } = await whenAllEnded(app.api, 'tax_quote');

  await recover(app.api, { action: 'start_over', filter: { workflow: 'tax_quote', status: 'FAILED' } });
  expect(await whenAllEnded(app.api, 'tax_quote')).toMatchObject({ FAILED: 0, SUPERSEDED: FAILED });
  expect([mock.gateway.ledger.size, mock.outbox.length]).toEqual([0, 0]);
});
