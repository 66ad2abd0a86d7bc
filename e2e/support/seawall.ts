import { request } from '@playwright/test';
import { inviteUser } from '@/lib/contracts/access';
import type { Role } from '@/lib/contracts/route';
import { packagePath } from '@/lib/db/package-path';
import { createApiClient } from '@/lib/testing/api-client';
import { startChild } from '@/lib/testing/child-process';
import { createTestDatabase } from '@/lib/testing/database';
import { SHORT_LIVED } from '@/lib/testing/node-flags';
import { NEXT_START, planServer } from '@/lib/testing/server-process';
import { TEST_PASSWORD, tokenOf } from '@/lib/testing/sessions';

const ONE_TIME_LINK = /http\S+(set-up#|auth\/link\/)[\w-]+/;

/**
 * Stock `next start`, or the built `seawall start` or `seawall demo`, on a database of its own. It resolves once it
 * has printed its link.
 */
export async function startSeawall(
  command: 'next' | 'start' | 'demo' = 'next',
  more: Record<string, string> = {},
) {
  const database = await createTestDatabase();
  const { url, api, env } = await planServer({ ...database.env, ...more });
  const args = command === 'next' ? NEXT_START : [packagePath('dist/main.js'), command, '--json'];
  const server = startChild(process.execPath, [...SHORT_LIVED, ...args], { env, logs: [] });
  const [link] = ONE_TIME_LINK.exec(await server.ready(ONE_TIME_LINK))!;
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
