import { expect, test } from 'vitest';
import { controlDestination } from '@/lib/contracts/destinations';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { call, publish, runToEnd, startMany, until, whenAllEnded } from '@/lib/testing/runs';
import { startServerProcess } from '@/lib/testing/server-process';
import { startTestApp } from '@/lib/testing/test-app';

const backend = forThisFile(startDestination);

async function withWorkers(count, work) {
  const database = await createTestDatabase();
  const apps = [];
  while (apps.length < count) apps.push(await startTestApp({ database }));
  try {
    await work(apps);
  } finally {
    await Promise.all(apps.map((app) => app.close()));
    await database.drop();
  }
}

const workflowTo = (api, name, ...replies) =>
  publish(api, { send: call(backend.on(`/${name}`, ...replies), { destination: name, idempotent: true }) });
const rowOf = async ({ context }, name) =>
  (await context.db.query('select keeper as owner, cut_rate from destination where name = $1', [name]))[0];

test.concurrent('a pause reaches another worker by itself', () =>
  withWorkers(2, async ([first, second]) => {
    const workflow = await workflowTo(first.api, 'paused', 200);
    await first.api(controlDestination, { params: { name: 'paused' }, body: { paused: true } });
    await until(async () => {
      const { body } = await second.api.post('/runs?wait=1', { workflow, input: {} });
      return body.status === 'RUNNING' && (await first.api.get('/destinations/paused')).body.waiting > 0;
    });
    await first.api(controlDestination, { params: { name: 'paused' }, body: { paused: false } });
    expect(await whenAllEnded(first.api, workflow)).toMatchObject({ FAILED: 0 });
  }),
);

test.concurrent('an owner that stops hands on its rate and its Retry-After', () =>
  withWorkers(1, async ([first]) => {
    const workflow = await workflowTo(
      first.api,
      'limited',
      { status: 429, headers: { 'retry-after': '8' } },
      200,
    );
    await startMany(first.api, workflow, 1);
    const ownedBy = (app, isSo) =>
      until(async () => {
        const row = await rowOf(app, 'limited');
        return row?.owner && isSo(row.owner) && row;
      });
    const before = await ownedBy(first, () => true);
    const second = await startTestApp({ database: first.database });
    try {
      await first.close();
      const after = await ownedBy(second, (owner) => owner !== before.owner);
      expect(after.cut_rate).toBeCloseTo(before.cut_rate);
      await runToEnd(second.api, workflow);
      const [rejected, next] = backend.arrivalsAt('/limited');
      expect(next.time - rejected.time).toBeGreaterThan(7900);
    } finally {
      await second.close();
    }
  }),
);

test.concurrent(
  "the slot comes back when a worker is killed while holding a destination's only one",
  async () => {
    const database = await createTestDatabase();
    const doomed = await startServerProcess({ env: database.env });
    const workflow = await workflowTo(doomed.api, 'slot', 'hang', 200);
    await doomed.api(controlDestination, { params: { name: 'slot' }, body: { maxConcurrency: 1 } });
    await startMany(doomed.api, workflow, 5);
    await backend.waitFor('/slot');
    const survivor = await startTestApp({ database });
    try {
      await survivor.api.post('/runs?wait=1', { workflow, input: {} });
      expect(backend.arrivalsAt('/slot')).toHaveLength(1);
      await doomed.kill();
      expect(await whenAllEnded(survivor.api, workflow)).toMatchObject({ SUCCEEDED: 6 });
      expect(backend.arrivalsAt('/slot')).toHaveLength(7);
    } finally {
      await doomed.kill();
      await survivor.close();
      await database.drop();
    }
  },
);
