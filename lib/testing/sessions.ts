import { inviteUser } from '@/lib/contracts/access';
import type { Role } from '@/lib/contracts/route';
import { createSignInLink } from '@/lib/features/access/links';
import { createApiClient, type ApiAnswer } from './api-client';
import type { TestApp } from './test-app';

export const TEST_PASSWORD = 'a long enough password';

export const cookieFrom = ({ headers }: Pick<ApiAnswer, 'headers'>) => ({
  cookie: headers
    .getSetCookie()
    .map((cookie) => cookie.split(';')[0])
    .join('; '),
});

export const tokenOf = (link: string) => new URL(link).hash.slice(1);

/** The cookie of a new user's session. */
export async function sessionAs(app: TestApp, role: Role, email = `${role}@example.com`) {
  const link = await createSignInLink(app.context, { name: role, email, role });
  return cookieFrom(await fetch(link, { redirect: 'manual' }));
}

/** Slower: a user who has `TEST_PASSWORD`, with a client for their session. */
export async function userWithPassword(app: TestApp, email: string, role: Role = 'viewer') {
  const { id, link } = await app.api(inviteUser, { body: { name: email, email, role } });
  const body = { token: tokenOf(link), password: TEST_PASSWORD };
  const answer = await createApiClient(app.url, {}).post('/auth/set-password', body);
  return { id, link, api: createApiClient(app.url, cookieFrom(answer)) };
}
