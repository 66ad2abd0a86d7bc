import { expect, test } from '@playwright/test';
import { Agent, fetch } from 'undici';
import { bearer } from '@/lib/contracts/call-route';
import { LIMITS } from '@/lib/core/limits';
import { TEST_ADMIN_TOKEN } from '@/lib/testing/api-client';
import { startDestination } from '@/lib/testing/destination';
import { freePort } from '@/lib/testing/free-port';
import { startTlsProxy } from '@/lib/testing/nginx';
import { startOidcProvider } from '@/lib/testing/oidc-provider';
import { lacks } from '@/lib/testing/programs';
import { publish } from '@/lib/testing/runs';
import { TEST_PASSWORD } from '@/lib/testing/sessions';
import { button, fill, press, signOut, whenLive } from './support/console';
import { startSeawall } from './support/seawall';

test.skip(lacks('nginx') || lacks('openssl'), 'It needs nginx and OpenSSL');
test.use({ ignoreHTTPSErrors: true });

const EMAIL = 'first@example.com';
const ADMIN = bearer(TEST_ADMIN_TOKEN);

let url, provider, seawall, proxy;

test.beforeAll(async () => {
  const port = await freePort();
  url = `https://localhost:${port}`;
  provider = await startOidcProvider();
  provider.register(url);
  seawall = await startSeawall('start', {
    ...provider.env,
    SEAWALL_PUBLIC_URL: url,
    SEAWALL_PROXY_HOPS: '1',
  });
  proxy = await startTlsProxy(port, seawall.url);
});
test.afterAll(() => Promise.all([proxy?.close(), seawall?.stop(), provider?.close()]));

/** A request through nginx, which checks its certificate, from one of this machine's loopback addresses. */
async function send(path: string, { from = '127.0.0.1', method = 'POST', headers = {}, body = undefined }) {
  const dispatcher = new Agent({ localAddress: from, connect: { ca: proxy.certificate, family: 4 } });
  const answer = await fetch(url + path, {
    dispatcher,
    method,
    headers,
    redirect: 'manual',
    body: JSON.stringify(body),
  });
  const text = await answer.text();
  await dispatcher.destroy();
  return { status: answer.status, headers: answer.headers, text };
}

test('behind nginx, the console signs in and out over HTTPS, and no other site can write', async ({
  page,
  context,
}) => {
  const elsewhere: string[] = [];
  page.on('request', (request) => {
    const { origin } = new URL(request.url());
    if (![url, provider.env.SEAWALL_OIDC_ISSUER].includes(origin)) elsewhere.push(request.url());
  });
  await page.goto(seawall.link);
  await fill(page, { Name: 'First admin', Email: EMAIL, Password: TEST_PASSWORD });
  await press(page, 'Create admin');
  await whenLive(page, 'First admin');
  expect(await context.cookies(url)).toMatchObject([
    { name: expect.stringMatching(/^__Secure-/), secure: true, httpOnly: true, sameSite: 'Lax' },
  ]);
  await signOut(page, 'First admin');
  expect(await context.cookies(url)).toEqual([]);

  await test.step('redirects keep to the public address', async () => {
    const signInPage = await page.goto(`${url}/settings/`);
    expect(signInPage.headers()['strict-transport-security']).toBe('max-age=31536000');
    await fill(page, { Email: EMAIL, Password: TEST_PASSWORD });
    await press(page, 'Sign in');
    await expect(page).toHaveURL(`${url}/settings/secrets`);
    await signOut(page, 'First admin');

    provider.visitor = {
      sub: 'first',
      idToken: { email: EMAIL },
      userInfo: { email: EMAIL, email_verified: true },
    };
    await page.goto(`${url}/settings/users`);
    await expect(button(page, 'Sign in')).toBeEnabled();
    await press(page, 'Use single sign-on');
    await whenLive(page, 'First admin');
    await expect(page).toHaveURL(`${url}/settings/users`);
    await press(page, 'Password link for First admin');
    await expect(page.getByRole('dialog')).toContainText(`${url}/set-password#`);
    expect(elsewhere).toEqual([]);
  });

  await test.step('a page on another port gets the cookie sent, and is refused', async () => {
    const other = await startDestination({
      headers: { 'content-type': 'text/html' },
      body: '<p>Another site</p>',
    });
    await page.goto(other.url.replace('127.0.0.1', 'localhost'));
    const target = `${url}/api/v1/auth/sign-out`;
    const [answer] = await Promise.all([
      page.waitForResponse(target),
      page.evaluate(
        (action) =>
          document.body
            .appendChild(Object.assign(document.createElement('form'), { action, method: 'POST' }))
            .submit(),
        target,
      ),
    ]);
    await other.close();
    expect(answer.status()).toBe(403);
    await page.waitForURL(target);
    await page.goto(url);
    await whenLive(page, 'First admin');
  });
});

test('behind nginx, the API tells clients apart, checks origins and takes a large batch', async () => {
  await test.step('one address is locked out, whatever it claims, and another is not', async () => {
    const guess = async (from: string, claimed: string) => {
      const body = { email: 'guessed@example.com', password: 'a wrong password' };
      return (await send('/api/v1/auth/sign-in', { from, body, headers: { 'x-forwarded-for': claimed } }))
        .status;
    };
    const guesses = await Promise.all([1, 2, 3, 4, 5, 6].map((n) => guess('127.0.0.2', `192.0.2.${n}`)));
    expect(guesses.sort()).toEqual([401, 401, 401, 401, 401, 429]);
    expect(await guess('127.0.0.3', '127.0.0.2')).toBe(401);
  });

  await test.step('only the public origin may write, in browsers that send no Sec-Fetch-Site too', async () => {
    const statusFrom = async (origin: string) =>
      (await send('/api/v1/auth/sign-out', { headers: { origin } })).status;
    expect(await statusFrom(url)).toBe(204);
    expect(await statusFrom(url.replace('https:', 'http:'))).toBe(403);
    expect(await statusFrom('https://other.example.com')).toBe(403);
  });

  await test.step("a destination's name keeps its slashes", async () => {
    const name = 'https://payments.example.com';
    const path = `/api/v1/destinations/${encodeURIComponent(name)}`;
    await send(path, { method: 'PATCH', headers: ADMIN, body: { paused: true } });
    expect(JSON.parse((await send(path, { method: 'GET', headers: ADMIN })).text)).toMatchObject({
      name,
      paused: true,
    });
  });

  await test.step('a body of the largest size arrives whole, and a larger one is refused with its cause', async () => {
    const workflow = await publish(seawall.api, { one: { type: 'TRANSFORM', config: { value: 1 } } });
    const batch = JSON.stringify({ workflow, runs: [{ key: 'first' }, { key: 'last' }] });
    const upload = async (bytes: number) => {
      const dispatcher = new Agent({ connect: { ca: proxy.certificate, family: 4 } });
      const answer = await fetch(`${url}/api/v1/runs/batch`, {
        dispatcher,
        method: 'POST',
        headers: ADMIN,
        body: batch.padStart(bytes),
      });
      return { status: answer.status, text: await answer.text().finally(() => dispatcher.destroy()) };
    };
    expect(JSON.parse((await upload(LIMITS.batchBytes)).text).ids).toHaveLength(2);
    expect(await upload(LIMITS.batchBytes + 1)).toMatchObject({
      status: 413,
      text: expect.stringContaining('32 MiB'),
    });
  });
});
