import { createToken } from '@/lib/contracts/access';
import { bearer } from '@/lib/contracts/call-route';
import type { Role } from '@/lib/contracts/route';
import { readConfig } from '@/lib/server/config';
import { createLog } from '@/lib/server/log';
import { startServer, type ServerOptions } from '@/lib/server/start';
import { createApiClient, TEST_ADMIN_TOKEN } from './api-client';
import { createTestDatabase, type TestDatabase } from './database';
import { testClock } from './test-clock';

export interface TestAppOptions extends Pick<ServerOptions, 'extraRoutes' | 'listener'> {
  env?: Record<string, string>;
  /** One to share or reopen, which `close` then leaves alone. Otherwise a fresh one. */
  database?: TestDatabase;
}

/** The real API and engine in this process. `api` calls as an admin. */
export async function startTestApp({ env, extraRoutes, listener, database: given }: TestAppOptions = {}) {
  const database = given ?? (await createTestDatabase());
  const config = readConfig({ PORT: '0', SEAWALL_ADMIN_TOKEN: TEST_ADMIN_TOKEN, ...database.env, ...env });
  const logs: string[] = [];
  const log = createLog('debug', {
    write(line) {
      logs.push(line);
      if (line.startsWith('{"level":"error"')) process.stderr.write(line);
    },
  });
  const server = await startServer(config, { extraRoutes, listener, log });
  const { db } = server.context;
  // A test database on PostgreSQL follows the clock already. An embedded one can be reached only through its app.
  const isFollowed = db.kind === 'postgres' && config.databaseUrl === database.options?.databaseUrl;
  const unfollow = isFollowed ? undefined : await testClock.addDatabase(db);
  const removeEngine = testClock.addEngine();
  const api = createApiClient(server.url);
  let tokens = 0;

  return {
    ...server,
    api,
    database,
    /** Every line logged, at every level. */
    logs,
    async apiAs(role: Role) {
      const { token } = await api(createToken, { body: { name: `${role} ${++tokens}`, role } });
      return createApiClient(server.url, bearer(token));
    },
    async close() {
      removeEngine();
      await unfollow?.();
      await server.stop();
      if (!given) await database.drop();
    },
  };
}

export type TestApp = Awaited<ReturnType<typeof startTestApp>>;
