import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { MIB } from '@/lib/core/limits';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { startPostgres } from '@/lib/testing/postgres';
import { call, publish, startMany, until, whenEnded } from '@/lib/testing/runs';
import { mountSmallDisk } from '@/lib/testing/small-disk';
import { startTestApp } from '@/lib/testing/test-app';

const disk = mountSmallDisk();

describe.skipIf(!disk)('on a small disk', () => {
  let app;
  let database;
  let destination;
  let postgres;

  const start = (workflow: string) => app.api.post('/runs', { workflow });

  beforeAll(async () => {
    database = await createTestDatabase();
    const dataDir = join(disk.path, 'data');
    if (database.options.databaseUrl) postgres = await startPostgres({ under: disk.path });
    cpSync(database.options.dataDir, dataDir, { recursive: true });
    app = await startTestApp({
      database,
      env: { DATABASE_URL: postgres?.url ?? '', SEAWALL_DATA_DIR: dataDir },
    });
    destination = await startDestination();
  });

  afterAll(async () => {
    disk.free();
    try {
      await Promise.all([app.close(), destination.close(), database.drop()]);
      await postgres?.remove();
    } finally {
      disk.remove();
    }
  });

  if (!process.env.SEAWALL_TEST_POSTGRES) {
    test('the embedded database refuses new runs early, and lets those under way finish', async () => {
      const workflow = await publish(app.api, { ask: { type: 'WAIT', config: { signal: 'go' } } });
      const { id } = (await start(workflow)).body;
      disk.fillUntilFree(32 * MIB);
      await until(async () => (await start(workflow)).status === 507);
      await app.api.post(`/runs/${id}/signals/go`, {});
      expect((await whenEnded(app.api, id)).status).toBe('SUCCEEDED');
      disk.free();
      await until(async () => (await start(workflow)).status === 201);
    });
  }

  test('loses nothing and repeats nothing when something else takes the last byte', async () => {
    const url = destination.on('/charge', { status: 200, delayMs: 1000 });
    const workflow = await publish(app.api, { charge: call(url, { body: '{{ run.id }}' }) });
    const acknowledged = await startMany(app.api, workflow, 100);
    await destination.waitFor('/charge', 1);
    disk.fillUntilFree(0);
    // Enough log to need a new segment, which PostgreSQL meets with a PANIC.
    const flood = `select pg_logical_emit_message(true, 'flood', repeat('x', 10000000)) from generate_series(1, 8)`;
    await expect(app.context.db.query(flood)).rejects.toThrow();
    // A server PostgreSQL may find room to come back by itself. Whichever it is, no answer may be untrue.
    const late = await start(workflow);
    expect(postgres ? [201, 503, 507] : [507]).toContain(late.status);

    disk.free();
    await postgres?.stop('immediate').catch(() => {});
    await postgres?.start();
    await until(async () => (await app.api.get(`/runs/counts?workflow=${workflow}`)).body.RUNNING === 0);
    const { items } = (await app.api.get(`/runs?workflow=${workflow}&status=SUCCEEDED&limit=1000`)).body;
    const succeeded = items.map(({ id }) => id).sort();
    expect(succeeded).toEqual(
      expect.arrayContaining(late.status === 201 ? [...acknowledged, late.body.id] : acknowledged),
    );
    expect(
      destination
        .arrivalsAt('/charge')
        .map(({ body }) => JSON.parse(body))
        .sort(),
    ).toEqual(succeeded);
  });
});
