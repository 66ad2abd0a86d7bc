import { expect, test } from 'vitest';
import { startRun } from '@/lib/contracts/runs';
import { timeOfId } from '@/lib/core/id';
import { createTestDatabase } from '@/lib/testing/database';
import { publish, readRun, runToEnd, until, whenEnded } from '@/lib/testing/runs';
import { startServerProcess } from '@/lib/testing/server-process';
import { startTestApp } from '@/lib/testing/test-app';
import { testClock } from '@/lib/testing/test-clock';

// The skew is measured against this machine's time.
testClock.keepRealTime();

test("a server whose clock is 120 s fast, and then steps to 120 s slow, goes by the database's", async ({
  onTestFinished,
}) => {
  const database = await createTestDatabase();
  onTestFinished(database.drop);
  // A run that closed is kept for 86 s.
  const right = await startTestApp({ database, env: { SEAWALL_RETENTION_DAYS: '0.001' } });
  onTestFinished(right.close);
  const minute = await publish(right.api, { pause: { type: 'DELAY', config: { seconds: 60 } } });
  const moment = await publish(right.api, { pause: { type: 'DELAY', config: { seconds: 0.6 } } });
  const approval = await publish(right.api, {
    approve: { type: 'WAIT', config: { signal: 'approve', timeoutSeconds: 60 } },
  });
  const start = async (workflow: string) => (await right.api(startRun, { body: { workflow } })).id;
  const [delayed, closed, ...waiting] = await Promise.all([minute, moment, approval, approval].map(start));
  await whenEnded(right.api, closed);
  // From here on the process with the wrong clock is the only worker.
  await right.context.engine.stop();

  const { api, logs, pid, kill } = await startServerProcess({
    env: {
      ...database.env,
      NODE_OPTIONS: `--import=${new URL('../testing/wrong-clock.js', import.meta.url)}`,
      CLOCK_SKEW_MS: '120000',
    },
  });
  onTestFinished(async () => void (await kill()));

  async function expectRightTimes(waitingId: string) {
    const before = Date.now();
    const run = await runToEnd(api, moment);
    await api.post(`/runs/${waitingId}/signals/approve`, {});
    const approved = await whenEnded(api, waitingId);
    const { asOf } = (await api.post('/recoveries', { action: 'cancel', runIds: [delayed], dryRun: true }))
      .body;
    const after = Date.now();

    const stamps = [run.endedAt!, approved.steps.approve.endedAt!, approved.endedAt!, asOf].map(Date.parse);
    for (const stamp of [timeOfId(run.id), ...stamps]) {
      expect(stamp).toBeGreaterThan(before - 1000);
      expect(stamp).toBeLessThan(after + 1000);
    }
    expect([run.status, approved.status]).toEqual(['SUCCEEDED', 'SUCCEEDED']);
    expect(await readRun(api, delayed)).toMatchObject({ status: 'RUNNING' });
    expect(await readRun(api, closed)).toMatchObject({ status: 'SUCCEEDED' });
    expect((await api.get('/health')).status).toBe(200);
  }

  await expectRightTimes(waiting[0]);
  expect(logs.join()).toContain("clock is 120 s ahead of the database's");
  process.kill(pid, 'SIGUSR2');
  await until(() => logs.join().includes("clock is 120 s behind the database's"));
  await expectRightTimes(waiting[1]);
});
