import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { MIB } from '@/lib/core/limits';
import { createTestDatabase } from '@/lib/testing/database';
import { startDestination } from '@/lib/testing/destination';
import { startTestApp } from '@/lib/testing/test-app';

const disk = mkdtempSync(join(tmpdir(), 'seawall-disk-'));
// Mounting takes privileges that most users lack.
const mounted = spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=200m', 'tmpfs', disk]).status === 0;
if (!mounted) rmSync(disk, { recursive: true });

describe.skipIf(!mounted)('on a small disk', () => {
  const filler = join(disk, 'filler');
  let app;
  let destination;

  function fillUntilFree(bytes: number) {
    rmSync(filler, { force: true });
    const { bavail, bsize } = statfsSync(disk);
    writeFileSync(filler, Buffer.alloc(bavail * bsize - bytes));
  }
  const start = (workflow: string, input = {}) => app.api.post('/runs', { workflow, input });
  const statusOf = async (id: string) => (await app.api.get(`/runs/${id}`)).body.status;
  const soon = (read: () => Promise<unknown>) => expect.poll(read, { timeout: 45_000 });

  beforeAll(async () => {
    const { options, drop } = await createTestDatabase({ embedded: true });
    const dataDir = join(disk, 'data');
    cpSync(options.dataDir, dataDir, { recursive: true });
    const env = { DATABASE_URL: '', SEAWALL_DATA_DIR: dataDir };
    app = await startTestApp({ database: { options, drop, env } });
    await drop();
    destination = await startDestination();
    const post = {
      type: 'GATEWAY',
      config: { url: destination.on('/charge', 200), method: 'POST', body: '{{ run.id }}' },
    };
    await app.api.post('/workflows', { name: 'charge', vertices: { post } });
    await app.api.post('/workflows', {
      name: 'approve',
      vertices: { ask: { type: 'WAIT', config: { signal: 'go' } } },
    });
  });

  afterAll(async () => {
    rmSync(filler, { force: true });
    try {
      await Promise.all([app.close(), destination.close()]);
    } finally {
      execFileSync('umount', ['--lazy', disk]);
      rmSync(disk, { recursive: true });
    }
  });

  test('refuses new runs before it is full, and lets those under way finish', async () => {
    const { id } = (await start('approve')).body;
    fillUntilFree(32 * MIB);
    await soon(async () => (await start('approve')).status).toBe(507);
    await app.api.post(`/runs/${id}/signals/go`, {});
    await soon(() => statusOf(id)).toBe('SUCCEEDED');
    rmSync(filler);
    await soon(async () => (await start('approve')).status).toBe(201);
  });

  test('loses nothing and repeats nothing when something else takes the last byte', async () => {
    const acknowledged = await Promise.all(Array.from({ length: 200 }, () => start('charge')));
    fillUntilFree(0);
    // Enough log to need a new segment, which PostgreSQL meets with a PANIC.
    const flood = `select pg_logical_emit_message(true, 'flood', repeat('x', 10000000)) from generate_series(1, 8)`;
    await expect(app.context.db.query(flood)).rejects.toThrow();
    expect((await start('charge')).status).toBe(507);

    rmSync(filler);
    await soon(async () => (await app.api.get('/runs/counts?workflow=charge')).body.SUCCEEDED).toBe(200);
    const charged = destination.arrivalsAt('/charge').map(({ body }) => JSON.parse(body));
    expect(charged.sort()).toEqual(acknowledged.map(({ body }) => body.id).sort());
  });
});
