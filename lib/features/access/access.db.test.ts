import { beforeAll, describe, expect, test } from 'vitest';
import { createPasswordLink, createToken, listTokens, listUsers } from '@/lib/contracts/access';
import { listAudit } from '@/lib/contracts/audit';
import { bearer } from '@/lib/contracts/call-route';
import { createApiClient } from '@/lib/testing/api-client';
import { eventually } from '@/lib/testing/eventually';
import { forThisFile } from '@/lib/testing/for-this-file';
import { cookieFrom, sessionAs, TEST_PASSWORD, tokenOf, userWithPassword } from '@/lib/testing/sessions';
import { startTestApp } from '@/lib/testing/test-app';
import { createSetUpLink, createSignInLink, recoverAdmin } from './links';
import { deleteExpiredAccess } from './queries';

const app = forThisFile(() => startTestApp({ env: { SEAWALL_PROXY_HOPS: '1' } }));
let stranger;
beforeAll(() => void (stranger = createApiClient(app.url, {})));

const sql = (text, values?) => app.context.db.query(text, values);
const me = (credentials) => stranger.get('/me', credentials);
const signIn = (email, password = TEST_PASSWORD, from = '192.0.2.1') =>
  stranger.post('/auth/sign-in', { email, password }, { 'x-forwarded-for': from });
const setPassword = (link, password) =>
  stranger.post('/auth/set-password', { token: tokenOf(link), password });

test('the first start gives a link that creates one admin', async () => {
  expect((await stranger.get('/auth/methods')).body).toEqual({ oidc: false, needsSetUp: true });
  const setUp = (token, email, password = TEST_PASSWORD) =>
    stranger.post('/auth/set-up', { token, name: 'First', email, password });
  expect((await setUp('guessed', 'first@example.com')).status).toBe(410);
  expect((await setUp(tokenOf(app.setUpLink), 'first@example.com', 'short')).body.detail).toMatch(
    /^password: /,
  );

  const links = [app.setUpLink, app.setUpLink, await createSetUpLink(app.context)];
  const answers = await Promise.all(links.map((link, n) => setUp(tokenOf(link), `First${n}@Example.com`)));
  expect(answers.map(({ status }) => status).sort()).toEqual([204, 410, 410]);
  const created = answers.find(({ status }) => status === 204);
  expect(created.headers.get('set-cookie')).toMatch(/HttpOnly; SameSite=Lax/);
  expect((await me(cookieFrom(created))).body).toMatchObject({ name: 'First', role: 'admin' });
  expect(await createSetUpLink(app.context)).toBeNull();
});

test('the last admin stays, even when two remove each other at once', async () => {
  await userWithPassword(app, 'second@example.com', 'admin');
  const admins = async () => (await app.api(listUsers)).items.filter(({ role }) => role === 'admin');
  const [one, other] = await admins();
  const answers = await Promise.all([
    app.api.delete(`/users/${one.id}`),
    app.api.patch(`/users/${other.id}`, { role: 'viewer' }),
  ]);
  expect(answers.map(({ status }) => status).sort()).toEqual([204, 409]);
  expect(await admins()).toHaveLength(1);
});

test('a user signs in however they type their address, and out', async () => {
  await userWithPassword(app, 'typed@example.com');
  const session = cookieFrom(await signIn(' Typed@Example.com '));
  expect((await me(session)).body).toEqual({
    name: 'typed@example.com',
    email: 'typed@example.com',
    role: 'viewer',
  });
  await stranger.post('/auth/sign-out', undefined, session);
  expect((await me(session)).status).toBe(401);

  const wrong = await signIn('typed@example.com', 'not the password');
  expect(wrong.status).toBe(401);
  expect((await signIn('nobody@example.com')).text).toBe(wrong.text);
});

test('guesses are limited, in parallel too, without locking the owner out elsewhere or after a reset', async () => {
  const { id } = await userWithPassword(app, 'guessed@example.com');
  const guesses = Array.from({ length: 8 }, (_, n) =>
    signIn('guessed@example.com', `guess ${n}`, `10.0.0.${n}, 192.0.2.66`),
  );
  expect((await Promise.all(guesses)).map(({ status }) => status).sort()).toEqual([
    401, 401, 401, 401, 401, 429, 429, 429,
  ]);
  const blocked = await signIn('guessed@example.com', TEST_PASSWORD, '192.0.2.66');
  expect([blocked.status, Number(blocked.headers.get('retry-after')) > 200]).toEqual([429, true]);
  expect((await signIn('guessed@example.com')).status).toBe(204);

  const fromThere = async () => (await signIn('guessed@example.com', TEST_PASSWORD, '192.0.2.66')).status;
  await sql(`update sign_in_counter set ends_at = now() - interval '1 s'`);
  expect(await fromThere()).toBe(204);

  // A new password lifts the limits on its own address, and on no other.
  await signIn('other@example.com', 'a guess', '192.0.2.66');
  await sql(`update sign_in_counter set attempts = 50 where email_hash is not null`);
  const { link } = await app.api(createPasswordLink, { params: { id } });
  expect(await fromThere()).toBe(429);
  await setPassword(link, TEST_PASSWORD);
  expect(await fromThere()).toBe(204);
  expect((await signIn('other@example.com', 'a guess', '192.0.2.66')).status).toBe(429);
});

test('a new password ends the other sessions and links', async () => {
  const user = await userWithPassword(app, 'changing@example.com');
  expect((await setPassword(user.link, 'the invitation again')).status).toBe(410);
  const { link } = await app.api(createPasswordLink, { params: { id: user.id } });
  const change = (currentPassword) =>
    user.api.put('/me/password', { currentPassword, password: 'another long password' });
  expect((await change('wrong')).body.detail).toBe('currentPassword: is wrong');

  const changed = await change(TEST_PASSWORD);
  expect((await user.api.get('/me')).status).toBe(401);
  expect((await me(cookieFrom(changed))).status).toBe(200);
  expect((await setPassword(link, 'an older reset link')).status).toBe(410);
  expect((await signIn('changing@example.com', 'another long password')).status).toBe(204);
});

test('a change of role and a removal reach an open session, and the audit log names who acted', async () => {
  const session = await sessionAs(app, 'viewer', 'moving@example.com');
  const { id } = (await app.api(listUsers)).items.find(({ email }) => email === 'moving@example.com');
  expect((await stranger.put('/variables/A', { value: '1' }, session)).status).toBe(403);
  await app.api.patch(`/users/${id}`, { role: 'admin' });
  expect((await stranger.put('/variables/A', { value: '1' }, session)).status).toBe(204);
  await app.api.delete(`/users/${id}`);
  expect((await me(session)).status).toBe(401);
  expect((await app.api(listAudit, { query: { limit: 3 } })).items).toMatchObject([
    { action: 'user.remove', actor: 'admin token' },
    { action: 'variable.set', actor: 'moving@example.com' },
    { action: 'user.change_role', detail: { from: 'viewer', to: 'admin' } },
  ]);
});

test('a sign-in link works once, for its own purpose, until it expires', async () => {
  const person = { name: 'Visitor', email: 'visitor@example.com', role: 'operator' };
  const follow = async (link) => (await fetch(link, { redirect: 'manual' })).headers.get('location');
  const link = await createSignInLink(app.context, person);
  expect((await setPassword(link.replace('link/', '#'), TEST_PASSWORD)).status).toBe(410);
  expect([await follow(link), await follow(link)]).toEqual(['/', '/sign-in?error=link_spent']);

  const old = await createSignInLink(app.context, person);
  await sql(`update access_link set expires_at = now() - interval '1 s'`);
  expect(await follow(old)).toBe('/sign-in?error=link_spent');
  await deleteExpiredAccess(app.context.db);
  expect(await sql('select from access_link')).toEqual([]);
});

test('a session in use is renewed, and one that has expired is refused', async () => {
  const [used, idle] = [
    await sessionAs(app, 'viewer', 'used@example.com'),
    await sessionAs(app, 'viewer', 'idle@example.com'),
  ];
  const expireIn = (email, span) =>
    sql('update session set expires_at = now() + $2 from app_user u where u.id = user_id and email = $1', [
      email,
      span,
    ]);
  await expireIn('used@example.com', '1 hour');
  await expireIn('idle@example.com', '-1 s');
  expect((await me(used)).headers.get('set-cookie')).toContain('Max-Age=604800');
  expect((await me(idle)).status).toBe(401);
});

test('whoever holds the database can get back in as an admin', async () => {
  await sessionAs(app, 'viewer', 'locked@example.com');
  const link = await recoverAdmin({ db: app.context.db }, 'Locked@example.com');
  expect((await me(cookieFrom(await setPassword(link, TEST_PASSWORD)))).body.role).toBe('admin');
});

describe('tokens', () => {
  const make = (body) => app.api(createToken, { body: { role: 'admin', ...body } });

  test('one is stored hashed, and stops working when revoked', async () => {
    const { id, token } = await make({ name: 'billing' });
    expect((await me(bearer(token))).body).toEqual({ name: 'billing', role: 'admin', email: null });
    expect((await app.api(listTokens)).items).toMatchObject([
      { hint: token.slice(-4), lastUsedAt: expect.any(String) },
    ]);
    const stored = JSON.stringify([
      await sql('select * from api_token'),
      await sql('select * from audit'),
      app.logs,
    ]);
    expect(stored).not.toContain(token.slice(4, -4));
    await expect(make({ name: 'billing' })).rejects.toThrow('name: is taken');

    await app.api.delete(`/tokens/${id}`);
    expect((await me(bearer(token))).status).toBe(401);
  });

  test('a revocation on another server, or an expiry, takes hold without a restart', async () => {
    const tokens = [await make({ name: 'elsewhere' }), await make({ name: 'expiring', expiresInDays: 1 })];
    const statuses = () => Promise.all(tokens.map(async ({ token }) => (await me(bearer(token))).status));
    expect(await statuses()).toEqual([200, 200]);
    await sql(`delete from api_token where name = 'elsewhere'`);
    await sql(`update api_token set expires_at = expires_at - interval '1 day'`);
    await eventually(statuses).toEqual([401, 401]);
    expect((await app.api(listTokens)).items).toMatchObject([{ name: 'expiring', expired: true }]);
  });

  test('a scoped one reaches its scopes alone, and cannot make a wider one', async () => {
    const api = createApiClient(
      app.url,
      bearer((await make({ name: 'rotator', scopes: ['secrets'] })).token),
    );
    expect((await api.put('/secrets/KEY', { value: 'rotated' })).status).toBe(204);
    expect((await api.get('/runs')).body).toMatchObject({
      status: 403,
      detail: expect.stringContaining('the scope runs'),
    });
    expect((await api.post('/tokens', { name: 'wider', role: 'admin' })).status).toBe(403);
  });
});
