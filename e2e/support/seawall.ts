import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from '@playwright/test';
import { inviteUser } from '@/lib/contracts/access';
import type { Role } from '@/lib/contracts/route';
import { packagePath } from '@/lib/db/package-path';
import { createApiClient, TEST_ADMIN_TOKEN } from '@/lib/testing/api-client';
import { createTestDatabase } from '@/lib/testing/database';
import { freePort } from '@/lib/testing/free-port';

export const PASSWORD = 'a password for tests';

/** The built `seawall start` or `seawall demo`, on a database of its own. It resolves once it has printed its link. */
export async function startSeawall(command: 'start' | 'demo' = 'start', env: Record<string, string> = {}) {
  const [database, port] = await Promise.all([createTestDatabase(), freePort()]);
  const url = `http://127.0.0.1:${port}`;
  const child = spawn(process.execPath, [packagePath('dist/main.js'), command, '--json'], {
    env: {
      NODE_ENV: 'production',
      PATH: process.env.PATH,
      PORT: String(port),
      SEAWALL_ADMIN_TOKEN: TEST_ADMIN_TOKEN,
      ...database.env,
      ...env,
    },
  });
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  const exited = once(child, 'exit');
  const link = await new Promise<string>((resolve, reject) => {
    let result = '';
    child.stdout.on('data', (chunk) => {
      result += chunk;
      if (!result.endsWith('}\n')) return;
      const { setUpLink, link } = JSON.parse(result);
      resolve(setUpLink ?? link);
    });
    void exited.then(() => reject(new Error(`seawall ${command} ended early:\n${log}`)));
  });

  const api = createApiClient(url);
  let users = 0;
  return {
    url,
    api,
    /** The one-time link: it creates the admin, or in the demo it signs in. */
    link,
    /** A new user, signed in. Pass `storageState` to a browser context. */
    async addUser(role: Role) {
      const email = `${role}${++users}@example.com`;
      const invited = await api(inviteUser, { body: { name: `Test ${role}`, email, role } });
      const session = await request.newContext({ extraHTTPHeaders: { origin: url } });
      await session.post(`${url}/api/v1/auth/set-password`, {
        data: { token: new URL(invited.link).hash.slice(1), password: PASSWORD },
        failOnStatusCode: true,
      });
      const storageState = await session.storageState();
      await session.dispose();
      return { email, storageState };
    },
    async stop() {
      child.kill();
      await exited;
      await database.drop();
    },
  };
}
export type Seawall = Awaited<ReturnType<typeof startSeawall>>;
