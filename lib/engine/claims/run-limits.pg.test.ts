import { expect, test } from 'vitest';
import { startRun } from '@/lib/contracts/runs';
import { clock } from '@/lib/core/clock';
import { LIMITS, MIB } from '@/lib/core/limits';
import { startDestination } from '@/lib/testing/destination';
import { forThisFile } from '@/lib/testing/for-this-file';
import { loopOver, childrenOf, range, waitFor, whenInStatus } from '@/lib/testing/loops';
import { call, publish, readRun, recover, until } from '@/lib/testing/runs';
import { startTestApp } from '@/lib/testing/test-app';
import { loadRuns } from './load-runs';
import { QUARANTINE_AT } from './suspects';

const app = forThisFile(startTestApp);
const backend = forThisFile(startDestination);

const query = (text, ...values) => app.context.db.query(text, values);
const signal = (id) => app.api.post(`/runs/${id}/signals/go`, {});
const GO = '{"type":"signal","at":1,"name":"go","payload":null,"actor":"test"}';
/** Past the API, which would read the run's journal first. */
const postGo = (...ids) => query('insert into mail (run_id, message) select unnest($1::uuid[]), $2', ids, GO);
const wake = (...ids) => query(`update live_run set wake_at = 'epoch' where run_id = any($1)`, ids);

const whenParked = (id) =>
  until(
    async () =>
      (await query('select from live_run where run_id = $1 and owner is null and bytes > 20', id)).length,
  );

/** Charges, waits for the signal `go`, and pays out. */
function publishPayment(path) {
  const undo = { url: backend.on(`${path}/refund`, 200), method: 'POST' };
  return publish(app.api, {
    charge: call(backend.on(`${path}/charge`, 200), {}, { undo }),
    wait: { ...waitFor('go'), after: ['charge'] },
    payout: call(backend.on(`${path}/payout`, 200), {}, { after: ['wait'] }),
  });
}

async function parkedPayment(path) {
  const { id } = await app.api(startRun, { body: { workflow: await publishPayment(path) } });
  await whenParked(id);
  return id;
}

/** Appends rows that change nothing. Each holds `count` events of about `bytes`. */
const pad = (id, { rows = 1, count = 1, bytes = 0 }) =>
  query(
    `insert into journal (run_id, seq, events)
     select $1, (select max(seq) from journal where run_id = $1) + n, e.text from generate_series(1, $2) n, (
       select '[' || substr(repeat(',{"type":"skip","at":1,"step":"pad","x":"' || repeat('x', $4) || '"}', $3), 2) || ']' as text
       offset 0) e`,
    id,
    rows,
    count,
    bytes,
  );

test('a run too large to load goes red with its writes in doubt, and can be opened and closed', async () => {
  const { api } = app;
  const workflow = await publish(api, { each: loopOver(await publishPayment('/large')) });
  const parent = await api(startRun, { body: { workflow, input: [1] } });
  const { id } = await until(async () => (await childrenOf(api, parent.id))[0]);
  await whenParked(id);
  await pad(id, { rows: 19, bytes: 7 * MIB });
  await wake(id);

  expect(await whenInStatus(api, id, 'FAILED')).toMatchObject({
    retrySafe: false,
    error: { kind: 'limit', effect: 'unknown', message: expect.stringContaining('history of 134 MiB') },
  });
  await whenInStatus(api, parent.id, 'FAILED');
  for (const action of ['retry', 'start_over', 'undo']) {
    expect((await api.post('/recoveries', { action, runIds: [id], dryRun: true })).body).toMatchObject({
      eligible: 0,
    });
  }
  await recover(api, { action: 'resolve', mode: 'close', runIds: [id] });
  await whenInStatus(api, parent.id, 'SUCCEEDED');
  expect(backend.arrivalsAt('/large/payout')).toEqual([]);
});

test('a run with a damaged journal goes red alone, and goes on once that is mended', async () => {
  const [damaged, sound] = await Promise.all([parkedPayment('/damaged'), parkedPayment('/sound')]);
  await signal(sound);
  await query(`insert into journal values ($1, -1, '[{"type":"answer","at":1,"step":"charge"}]')`, damaged);
  await wake(damaged, sound);
  await whenInStatus(app.api, sound, 'SUCCEEDED');
  await until(
    async () => (await query(`select from run where id = $1 and status = 'FAILED'`, damaged)).length,
  );
  expect((await readRun(app.api, damaged)).error.message).toContain('its history cannot be read');

  await query('delete from journal where run_id = $1 and seq = -1', damaged);
  await signal(damaged);
  await recover(app.api, { action: 'retry', runIds: [damaged], allowRepeat: true });
  await whenInStatus(app.api, damaged, 'SUCCEEDED');
  expect(backend.arrivalsAt('/damaged/charge')).toHaveLength(1);
});

test('a load stops at its bytes whatever the claim believed, and the rest are claimed later', async () => {
  const ids = await Promise.all(range(3).map((n) => parkedPayment(`/heavy/${n}`)));
  for (const id of ids) await pad(id, { bytes: 9 * MIB });
  const loaded = await loadRuns(app.context.db, ids, MIB);
  expect(loaded.map(({ journal }) => journal !== null)).toEqual([true, false, false]);
  await postGo(...ids);
  for (const id of ids)
    await until(
      async () => (await query(`select from run where id = $1 and status = 'SUCCEEDED'`, id)).length,
    );
});

test('past the limit on its history a run begins no call, and can still be undone', async () => {
  const id = await parkedPayment('/long');
  await pad(id, { count: LIMITS.historyEvents });
  await signal(id);
  await until(async () => (await query(`select from run where id = $1 and status = 'FAILED'`, id)).length);
  expect((await readRun(app.api, id)).error).toMatchObject({
    vertex: 'payout',
    kind: 'limit',
    effect: 'none',
    message: expect.stringContaining('250,000 events'),
  });
  await recover(app.api, { action: 'undo', runIds: [id] });
  expect(backend.arrivalsAt('/long/refund')).toHaveLength(1);
  expect(backend.arrivalsAt('/long/payout')).toEqual([]);
});

test("past the limit on its journal's bytes a run begins no call", async () => {
  const id = await parkedPayment('/wide');
  await pad(id, { rows: LIMITS.historyBytes / MIB, bytes: MIB });
  await postGo(id);
  const [{ error }] = await until(async () => {
    const failed = await query(`select error from run where id = $1 and status = 'FAILED'`, id);
    return failed.length > 0 && failed;
  });
  expect(error).toContain('past the limit of 64 MiB');
  expect(backend.arrivalsAt('/wide/payout')).toEqual([]);
});

test('a suspect is not tried until the worker has survived the runs that it took just before', async () => {
  const [suspect, other] = await Promise.all([parkedPayment('/suspect'), parkedPayment('/other')]);
  backend.on('/other/payout', () => backend.waitFor('/suspect/payout').then(() => 200));
  await query('update live_run set crashes = $2, owner = -1 where run_id = $1', suspect, QUARANTINE_AT - 1);
  await postGo(suspect);
  const freedAt = clock.now();
  await query(
    `with freed as (update live_run set owner = null, wake_at = null where run_id = $1)
     insert into mail (run_id, message) values ($2, $3)`,
    suspect,
    other,
    GO,
  );
  const [{ time }] = await backend.waitFor('/suspect/payout');
  // Had `other` killed the worker within that second, the suspect would have been set aside for it.
  expect(time - freedAt).toBeGreaterThan(900);
  await whenInStatus(app.api, suspect, 'SUCCEEDED');
});

test('a run keeps 500 unread signals, and refuses the next', async () => {
  const id = await parkedPayment('/many');
  await query(
    'insert into mail (run_id, dormant, message) select $1, true, $2 from generate_series(1, $3)',
    id,
    GO.replace('"go"', '"other"'),
    LIMITS.unreadSignals,
  );
  const refused = await signal(id);
  expect([refused.status, refused.body.detail]).toEqual([409, expect.stringContaining('has 500 signals')]);
  await query('delete from mail where id = (select min(id) from mail where run_id = $1)', id);
  expect((await signal(id)).status).toBe(202);
});

test('a signal is refused once the unread ones are at their limit', async () => {
  const id = await parkedPayment('/signals');
  const large = { payload: { id: 'stored-apart', bytes: MIB } };
  const message = JSON.stringify({
    type: 'signal',
    at: 1,
    name: 'other',
    payload: null,
    large,
    actor: 'test',
  });
  await query(
    'insert into mail (run_id, dormant, message) select $1, true, $2 from generate_series(1, 32)',
    id,
    message,
  );
  const refused = await signal(id);
  expect([refused.status, refused.body.detail]).toEqual([
    409,
    expect.stringContaining('500 signals or 32 MiB'),
  ]);
});
