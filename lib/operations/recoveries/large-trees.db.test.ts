import { expect, test } from 'vitest';
import { startRun } from '@/lib/contracts/runs';
import { newId } from '@/lib/core/run/run-id';
import { abandonDescendants, MOST_MARKED_AT_ONCE } from '@/lib/db/tree/abandonments';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { childrenOf, loopOver, range, waitFor, whenInStatus } from '@/lib/testing/loops';
import { call, publish, recover, runToEnd, until } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';

const app = forThisFile(startTestApp);
const backend = forThisFile(startDestination);

async function statusesUnder(rootId) {
  const query = 'select status, count(*) from run where root_id = $1 group by 1';
  const rows = await app.context.db.query(query, [rootId]);
  return Object.fromEntries(rows.map(({ status, count }) => [status, count]));
}

test.concurrent('a run that the marking has yet to reach sends nothing, whether held or parked', async () => {
  const { api, context } = app;
  let answer;
  const slow = backend.on('/unmarked/slow', () => new Promise((resolve) => (answer = resolve)));
  const leaf = await publish(api, {
    held: call(slow, {}, { when: 'input == 0' }),
    parked: { ...waitFor('go'), when: 'input == 1' },
    charge: call(backend.on('/unmarked/charge', 200), {}, { after: ['held', 'parked'] }),
  });
  const workflow = await publish(api, { each: loopOver(await publish(api, { each: loopOver(leaf) })) });
  const { id } = await api(startRun, { body: { workflow, input: [[0, 1]] } });
  await backend.waitFor('/unmarked/slow');
  const [middle] = await childrenOf(api, id);
  const [held, parked] = await childrenOf(api, middle.id);
  const isParked = 'select from live_run where run_id = $1 and owner is null and wake_at is null';
  await until(async () => (await context.db.query(isParked, [parked.id])).length);

  // No recovery has this id, so nothing takes the abandonment further.
  await abandonDescendants(context.db, newId(), [{ id }]);
  answer(200);
  await api.post(`/runs/${parked.id}/signals/go`, {});
  await whenInStatus(api, held.id, 'CANCELLED');
  await whenInStatus(api, parked.id, 'CANCELLED');
  expect(backend.arrivalsAt('/unmarked/charge')).toEqual([]);
});

test.concurrent('closing reaches every run of a tree that takes several slices', async () => {
  const { api } = app;
  const leaf = await publish(api, { fail: { type: 'ASSERT', config: { that: 'false' } } });
  const workflow = await publish(api, { each: loopOver(await publish(api, { each: loopOver(leaf) })) });
  const { id } = await runToEnd(api, workflow, [range(2), range(MOST_MARKED_AT_ONCE + 1), range(2)]);
  await recover(api, { action: 'resolve', mode: 'close', runIds: [id] });
  expect(await statusesUnder(id)).toEqual({ RESOLVED: 3 + MOST_MARKED_AT_ONCE + 5 });
});
