import { expect, onTestFinished, test } from 'vitest';
import { finished } from '@/lib/core/deploy/periods';
import { createTestDatabase } from '@/lib/testing/database';
import { AS_TOLD, publishVersions } from '@/lib/testing/deployments';
import { whenEnded } from '@/lib/testing/runs';
import { startServerProcess } from '@/lib/testing/server-process';

test('kill -9 in the middle of a deployment changes nothing', async () => {
  const database = await createTestDatabase();
  const server = await startServerProcess({ env: database.env });
  onTestFinished(() => server.kill().then(() => database.drop()));
  const workflow = await publishVersions(server.api, 'crashed', AS_TOLD, AS_TOLD);
  const deployment = await workflow.deploy({ stages: [30, 60, 100], minRunsPerStage: 40 });
  const counted =
    (runs: number) =>
    ({ evidence }) =>
      finished(evidence.live) + finished(evidence.candidate) === runs;

  await workflow.start(300);
  await deployment.until(({ percent }) => percent === 60);
  await workflow.start(2, { fail: true });
  await workflow.start(18);
  const before = await deployment.until(counted(320));

  await server.restart();
  expect(await deployment.read()).toEqual(before);
  await workflow.start(300);
  const { evidence } = await deployment.until((now) => now.percent === 100 && counted(620)(now));
  expect(evidence.live.failed + evidence.candidate.failed).toBe(2);
  expect(Math.abs(finished(evidence.byStage[1].candidate) - 0.6 * 320)).toBeLessThan(50);

  await deployment.until(
    ({ status }) => status === 'PROMOTED',
    () => workflow.start(40),
  );
  expect(await whenEnded(server.api, deployment.runId)).toMatchObject({
    status: 'SUCCEEDED',
    output: { status: 'PROMOTED' },
  });
});
