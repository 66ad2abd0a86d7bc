import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { inviteUser, listUsers } from '@/lib/contracts/access';
import { createApiClient } from '@/lib/testing/api-client';
import { startOidcProvider } from '@/lib/testing/oidc-provider';
import { cookieFrom, sessionAs } from '@/lib/testing/sessions';
import { startTestApp, type TestApp } from '@/lib/testing/test-app';

let provider;
let app: TestApp;
beforeAll(async () => {
  provider = await startOidcProvider();
  app = await startTestApp({ env: provider.env });
  await app.api(inviteUser, { body: { name: 'Known', email: 'known@example.com', role: 'operator' } });
});
afterAll(() => Promise.all([app.close(), provider.server.close()]));

const KNOWN = { sub: 'known', email: 'Known@example.com', email_verified: true };

async function anotherServer(env) {
  const other = await startTestApp({ database: app.database, env: { ...provider.env, ...env } });
  onTestFinished(other.close);
  return other;
}

async function signIn(claims, { url = app.url, sameBrowser = true } = {}) {
  provider.claims = claims;
  const browser = createApiClient(url, {});
  const started = await browser.post('/auth/oidc', { next: '/audit?q=1' });
  const callback = (await fetch(started.body.url, { redirect: 'manual' })).headers.get('location');
  const finished = await fetch(callback, {
    redirect: 'manual',
    headers: sameBrowser ? cookieFrom(started) : {},
  });
  const role = (await browser.get('/me', cookieFrom(finished))).body.role;
  return { location: finished.headers.get('location'), role };
}

test('an address that the provider has not verified cannot claim a user', async () => {
  expect(await signIn({ ...KNOWN, sub: 'other', email_verified: false })).toEqual({
    location: '/sign-in?error=account_not_linked',
  });
});

test("a user whom an admin added gets their role, and the provider's tokens are not kept", async () => {
  for (let visit = 0; visit < 2; visit++)
    expect(await signIn(KNOWN)).toEqual({ location: '/audit?q=1', role: 'operator' });
  const accounts = await app.context.db.query('select access_token, id_token from account');
  expect(accounts).toEqual([{ access_token: null, id_token: null }]);
});

test('an unknown user gets no access and no row', async () => {
  expect(await signIn({ sub: 'new', email: 'new@example.com', email_verified: true })).toEqual({
    location: '/sign-in?error=signup_disabled',
  });
  expect((await app.api(listUsers)).items).toHaveLength(1);
});

test('an ID token that is not for this sign-in is refused', async () => {
  const refused = { location: expect.stringMatching(/^\/sign-in\?error=/) };
  for (const wrong of [
    { aud: 'another-client' },
    { iss: 'https://other.example.com' },
    { nonce: 'old' },
    { exp: 1 },
  ]) {
    expect(await signIn({ ...KNOWN, ...wrong })).toEqual(refused);
  }
  expect(await signIn(KNOWN, { sameBrowser: false })).toEqual(refused);
  provider.signsWithWrongKey = true;
  onTestFinished(() => void (provider.signsWithWrongKey = false));
  expect(await signIn(KNOWN)).toEqual(refused);
});

test.each([
  'https://other.example.org',
  '//other.example.org',
  '/\\other.example.org',
  '/\t/other.example.org',
])('it never leads on to %j', async (next) =>
  expect((await app.api.post('/auth/oidc', { next })).status).toBe(400),
);

test('with a default role, a verified newcomer gets that role whatever they claim', async () => {
  const { url } = await anotherServer({ SEAWALL_OIDC_DEFAULT_ROLE: 'viewer' });
  const newcomer = { sub: 'newcomer', email: 'newcomer@example.com', role: 'admin' };
  expect(await signIn(newcomer, { url })).toEqual({ location: '/sign-in?error=account_not_linked' });
  expect((await signIn({ ...newcomer, email_verified: true }, { url })).role).toBe('viewer');
});

test('a provider that never says an address is verified can be trusted', async () => {
  const { url } = await anotherServer({ SEAWALL_OIDC_TRUST_EMAIL: 'true' });
  await app.api(inviteUser, { body: { name: 'Trusted', email: 'trusted@example.com', role: 'viewer' } });
  expect((await signIn({ sub: 'trusted', email: 'trusted@example.com' }, { url })).role).toBe('viewer');
});

test('a provider that is down holds up nothing else', async () => {
  const other = await anotherServer({ SEAWALL_OIDC_ISSUER: `${provider.server.url}/down` });
  const discovery = '/down/.well-known/openid-configuration';
  let held;
  provider.server.on(discovery, (_, response) => void (held = response));
  const starting = other.api.post('/auth/oidc', {});
  await provider.server.waitFor(discovery);
  expect((await createApiClient(other.url, await sessionAs(other, 'viewer')).get('/me')).status).toBe(200);
  provider.server.on(discovery, 503);
  held.writeHead(503).end();
  expect((await starting).body).toMatchObject({ status: 502, detail: expect.stringContaining('/down') });
});

test('behind TLS, the provider is sent to the public address and cookies are secure', async () => {
  const other = await anotherServer({ SEAWALL_PUBLIC_URL: 'https://seawall.example.com' });
  const { body, headers } = await other.api.post('/auth/oidc', {});
  expect(new URL(body.url).searchParams.get('redirect_uri')).toBe(
    'https://seawall.example.com/api/v1/auth/callback/oidc',
  );
  expect(headers.get('set-cookie')).toMatch(/^__Secure-.*; Secure/);
  expect((await fetch(`${other.url}/sign-in`)).headers.has('strict-transport-security')).toBe(true);
});
