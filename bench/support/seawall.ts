import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '@/lib/db/package-path';
import { startPostgres } from '@/lib/testing/postgres';
import { planServer } from '@/lib/testing/server-process';
import { afterScenario } from './clean-up';
import { startProcess } from './processes';

/** As in package.json's `start` and `worker`. docs/performance.md says what it gives. */
export const NODE_FLAG = '--max-semi-space-size=64';

export interface SeawallOptions {
  /** A fresh database of this kind, or the URL of a PostgreSQL that the caller started. */
  database?: 'postgres' | 'embedded' | { url: string };
  /** Processes that run the engine alone, beside the server. */
  workers?: number;
  env?: Record<string, string>;
}

export async function scratchFolder(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'seawall-bench-'));
  afterScenario(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** With syncs on. Every engine that needs PostgreSQL gets this one. */
export async function startBenchPostgres() {
  const postgres = await startPostgres({
    durable: true,
    settings: { shared_buffers: '1GB', max_wal_size: '4GB' },
  });
  afterScenario(() => postgres.remove());
  return postgres;
}

/** The built product, with default settings, as `npm start` and `npm run worker` run it. */
export async function startSeawall({ database = 'postgres', workers = 0, env: extra }: SeawallOptions = {}) {
  const databaseUrl =
    database === 'embedded' ? '' : (database === 'postgres' ? await startBenchPostgres() : database).url;
  const { url, api, env } = await planServer({
    SEAWALL_SECRET_KEY: 'a-secret-key-for-the-benchmarks',
    SEAWALL_DATA_DIR: await scratchFolder(),
    SEAWALL_LOG_LEVEL: 'warn',
    ...(databaseUrl && { DATABASE_URL: databaseUrl }),
    ...extra,
  });
  async function launch(command: 'start' | 'worker', more: Record<string, string> = {}) {
    const running = startProcess(process.execPath, [NODE_FLAG, packagePath('dist/main.js'), command], {
      env: { ...env, ...more },
    });
    await running.ready(/ is running/);
    return running;
  }
  const server = await launch('start');
  return {
    url,
    /** As an admin; see lib/testing/runs.ts for what to do with it. */
    api,
    databaseUrl,
    env,
    server,
    workers: await Promise.all(Array.from({ length: workers }, () => launch('worker'))),
    /** One more process on the same database, or the server again once it has ended. */
    launch,
  };
}

export type Seawall = Awaited<ReturnType<typeof startSeawall>>;
