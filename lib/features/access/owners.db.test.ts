import { expect, test } from 'vitest';
import { createPasswordLink, createToken, inviteUser, listTokens, listUsers } from '@/lib/contracts/access';
import { listAudit } from '@/lib/contracts/audit';
import { bearer } from '@/lib/contracts/call-route';
import { createApiClient } from '@/lib/testing/api-client';
import { forThisFile } from '@/lib/testing/for-this-file';
import { sessionAs, TEST_PASSWORD, tokenOf, userWithPassword } from '@/lib/testing/sessions';
import { startTestApp } from '@/lib/testing/test-app';
import { createPasswordLink as createLinkAs } from './links';

const app = forThisFile(async () => {
  const started = await startTestApp();
  return { ...started, chief: await userWithPassword(started, 'chief@example.com', 'admin') };
});

let count = 0;
const userOf = async (email) => (await app.api(listUsers)).items.find((user) => user.email === email);
const check = (link) => app.api.post('/auth/check-link', { purpose: 'password', token: tokenOf(link) });
const works = async (link) => (await check(link)).status === 200;

async function newAdmin() {
  const email = `admin${++count}@example.com`;
  const api = createApiClient(app.url, await sessionAs(app, 'admin', email));
  return { ...(await userOf(email)), api };
}

async function invite(api) {
  const email = `guest${++count}@example.com`;
  return { email, ...(await api(inviteUser, { body: { name: 'Guest', email, role: 'admin' } })) };
}

async function newToken(maker, role) {
  const { id, token } = await maker(createToken, { body: { name: `token ${++count}`, role } });
  const api = createApiClient(app.url, bearer(token));
  return { id, api, works: async () => (await api.get('/me')).status === 200 };
}

test("a removed admin's links and tokens end, and so do those that their tokens made", async () => {
  const leaver = await newAdmin();
  const token = await newToken(leaver.api, 'admin');
  const tokens = [token, await newToken(token.api, 'viewer'), await newToken(app.chief.api, 'admin')];
  const reset = await leaver.api(createPasswordLink, { params: { id: app.chief.id } });
  const links = [reset, await invite(leaver.api), await invite(token.api), await invite(app.chief.api)];

  expect((await app.chief.api.delete(`/users/${leaver.id}`)).status).toBe(204);
  expect(await Promise.all(links.map(({ link }) => works(link)))).toEqual([false, false, false, true]);
  expect(await Promise.all(tokens.map((each) => each.works()))).toEqual([false, false, true]);
  const comeBack = { token: tokenOf(reset.link), password: TEST_PASSWORD };
  expect((await app.api.post('/auth/set-password', comeBack)).status).toBe(410);
  expect((await app.api(listAudit, { query: { limit: 6 } })).items).toContainEqual(
    expect.objectContaining({
      action: 'user.cancel_link',
      subject: 'chief@example.com',
      reason: `Its owner ${leaver.email} was removed`,
    }),
  );
});

test('a demoted admin keeps only the tokens that the new role allows, and a promotion brings nothing back', async () => {
  const { id, api, email } = await newAdmin();
  const tokens = [await newToken(api, 'admin'), await newToken(api, 'operator')];
  const guest = await invite(api);
  await app.api.patch(`/users/${id}`, { role: 'operator' });
  // As a request does that another server let in just before.
  await expect(createLinkAs(app.context, guest.id, { actor: email, userId: id })).rejects.toThrow(
    'no longer',
  );
  await app.api.patch(`/users/${id}`, { role: 'admin' });
  expect([await works(guest.link), await tokens[0].works(), await tokens[1].works()]).toEqual([
    false,
    false,
    true,
  ]);
});

test('a token that is kept passes to whoever kept it, without its links', async () => {
  const leaver = await newAdmin();
  const kept = await newToken(leaver.api, 'admin');
  const { link } = await invite(kept.api);
  const mistyped = await app.chief.api.delete(`/users/${leaver.id}?keepTokens=${kept.id}x`);
  expect([mistyped.status, await works(link)]).toEqual([409, true]);

  await app.chief.api.delete(`/users/${leaver.id}?keepTokens=${kept.id}`);
  expect([await kept.works(), await works(link)]).toEqual([true, false]);
  expect((await app.api(listTokens)).items.find(({ id }) => id === kept.id)).toMatchObject({
    owner: 'chief@example.com',
    createdBy: leaver.email,
  });
});

test("a revoked token's links end, and the token that it made to replace itself does not", async () => {
  const old = await newToken(app.api, 'admin');
  const [next, { link }] = [await newToken(old.api, 'admin'), await invite(old.api)];
  await next.api.delete(`/tokens/${old.id}`);
  expect([await works(link), await next.works()]).toEqual([false, true]);
});

test('an open link is listed, names its account, and can be cancelled', async () => {
  const { id, email, link } = await invite(app.chief.api);
  expect((await userOf(email)).passwordLink).toMatchObject({ createdBy: 'chief@example.com' });
  expect((await check(link)).body).toEqual({ email });
  const cancel = async () => (await app.api.delete(`/users/${id}/password-link`)).status;
  expect([await cancel(), await cancel()]).toEqual([204, 404]);
  expect([(await userOf(email)).passwordLink, await works(link)]).toEqual([null, false]);
});

test('the only admin who can sign in stays one, however many are invited', async () => {
  const guest = await invite(app.chief.api);
  const { api, id } = app.chief;
  for (const refused of [
    await api.patch(`/users/${id}`, { role: 'viewer' }),
    await api.delete(`/users/${id}`),
  ])
    expect(refused.body).toMatchObject({
      status: 409,
      detail: expect.stringContaining('only admin who can sign in'),
    });
  await app.api.post('/auth/set-password', { token: tokenOf(guest.link), password: TEST_PASSWORD });
  expect((await api.patch(`/users/${id}`, { role: 'viewer' })).status).toBe(204);
});
