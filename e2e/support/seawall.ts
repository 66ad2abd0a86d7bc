import { request } from '@playwright/test';
import { inviteUser } from '@/lib/contracts/access';
import type { Role } from '@/lib/contracts/route';
import { packagePath } from '@/lib/db/package-path';
import { createApiClient } from '@/lib/testing/api-client';
import { startChild } from '@/lib/testing/child-process';
import { createTestDatabase } from '@/lib/testing/database';
import { planServer } from '@/lib/testing/server-process';
import { TEST_PASSWORD, tokenOf } from '@/lib/testing/sessions';

/** The built `seawall start` or `seawall demo`, on a database of its own. It resolves once it has printed its link. */
export async function startSeawall(command: 'start' | 'demo' = 'start', more: Record<string, string> = {}) {
  const database = await createTestDatabase();
  const { url, api, env } = await planServer({ ...database.env, ...more });
  const server = startChild(process.execPath, [packagePath('dist/main.js'), command, '--json'], {
    env,
    logs: [],
  });
  let printed = '';
  server.child.stdout!.on('data', (chunk) => (printed += chunk));
  await server.ready(/^}$/);
  const { setUpLink, link = setUpLink } = JSON.parse(printed);
  let users = 0;
  return {
    url,
    api,
    /** The one-time link: it creates the admin, or in the demo it signs in. */
    link,
    /** A new user, signed in. Pass `storageState` to a browser context. */
    async addUser(role: Role, name = `Test ${role}`, email = `${role}${++users}@example.com`) {
      const invited = await api(inviteUser, { body: { name, email, role } });
      const session = await request.newContext({ extraHTTPHeaders: { origin: url } });
      await session.post(`${url}/api/v1/auth/set-password`, {
        data: { token: tokenOf(invited.link), password: TEST_PASSWORD },
        failOnStatusCode: true,
      });
      const storageState = await session.storageState();
      await session.dispose();
      const cookie = storageState.cookies.map(({ name, value }) => `${name}=${value}`).join('; ');
      return { email, storageState, api: createApiClient(url, { cookie }) };
    },
    async stop() {
      await server.end('SIGTERM');
      await database.drop();
    },
  };
}
export type Seawall = Awaited<ReturnType<typeof startSeawall>>;
