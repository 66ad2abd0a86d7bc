import { expect, test } from 'vitest';
import { createPool, sqlOnPool } from '@/lib/db/pool';
import { createTestDatabase } from '@/lib/testing/database';
import { waitFor, whenInStatus } from '@/lib/testing/loops';
import { publish, recover, startMany, until } from '@/lib/testing/runs';
import { startServerProcess } from '@/lib/testing/server-process';
import { QUARANTINE_AT } from './suspects';
import { dismissAllOtherWorkers } from '../leases/workers';

test('a run that keeps killing its worker is set aside, and those that died with it go on', async ({
  onTestFinished,
}) => {
  const database = await createTestDatabase();
  const NODE_OPTIONS = `--import=${new URL('../../testing/die-on-poison.js', import.meta.url)}`;
  const server = await startServerProcess({ env: { ...database.env, NODE_OPTIONS } });
  const pool = createPool({ connectionString: database.env.DATABASE_URL });
  onTestFinished(async () => (await server.kill(), await pool.end(), database.drop()));
  const sql = sqlOnPool(pool);
  const { api } = server;

  const ids = await startMany(api, await publish(api, { wait: waitFor('go') }), 5);
  const [poison, ...innocent] = ids;
  const parked = 'select from live_run where owner is null and wake_at is null';
  await until(async () => (await sql.query(parked)).length === ids.length);
  await sql.query(
    `with poisoned as (insert into journal values ($1, 1, '[{"type":"skip","at":1,"step":"poison"}]'))
     update live_run set wake_at = 'epoch'`,
    [poison],
  );

  const isSetAside = async () => (await sql.query(`select from run where status = 'FAILED'`)).length > 0;
  let deaths = 0;
  while (await until(async () => (await isSetAside()) || server.hasExited).then(() => server.hasExited)) {
    expect(++deaths).toBeLessThanOrEqual(QUARANTINE_AT);
    // Its lease would take ten seconds to run out.
    await dismissAllOtherWorkers(sql, 0);
    await server.restart().catch(() => {});
  }

  expect(await sql.query('select id, effect, error from run where error is not null')).toEqual([
    {
      id: poison,
      effect: 'unknown',
      error: expect.stringContaining(`${QUARANTINE_AT} workers in a row died`),
    },
  ]);
  await recover(api, { action: 'resolve', mode: 'close', runIds: [poison] });
  for (const id of innocent) await api.post(`/runs/${id}/signals/go`, {});
  for (const id of innocent) await whenInStatus(api, id, 'SUCCEEDED');
  expect(await sql.query('select status from run where id = $1', [poison])).toEqual([{ status: 'RESOLVED' }]);
});
