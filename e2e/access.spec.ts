import type { Page } from '@playwright/test';
import { createToken, inviteUser } from '@/lib/contracts/access';
import { bearer } from '@/lib/contracts/call-route';
import { startOidcProvider } from '@/lib/testing/oidc-provider';
import { TEST_PASSWORD } from '@/lib/testing/sessions';
import { fill, press, replaceCode, signOut, visit, whenLive } from './support/console';
import { expect, post, test } from './support/fixtures';
import { startSeawall } from './support/seawall';

const shownOnce = (page: Page) => page.getByRole('dialog').locator('pre').innerText();

test('a new install: the printed link creates the admin, who signs in by password and by single sign-on', async ({
  page,
}) => {
  const provider = await startOidcProvider();
  const fresh = await startSeawall('next', provider.env);
  provider.register(fresh.url);
  const faults: string[] = [];
  page.on(
    'console',
    (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()),
  );
  page.on('response', (response) => response.status() === 404 && faults.push(response.url()));
  try {
    await page.goto(fresh.url);
    await expect(page.getByText('There is no admin yet')).toBeVisible();
    await page.goto(fresh.link);
    await fill(page, { Name: 'First admin', Email: 'first@example.com', Password: TEST_PASSWORD });
    await press(page, 'Create admin');
    await signOut(page, 'First admin');

    await page.goto(`${fresh.url}/audit?q=user`);
    await fill(page, { Email: 'first@example.com', Password: 'not the password' });
    await press(page, 'Sign in');
    await expect(page.getByText('The email or the password is wrong')).toBeVisible();
    await fill(page, { Password: TEST_PASSWORD });
    await press(page, 'Sign in');
    await expect(page).toHaveURL(`${fresh.url}/audit?q=user`);
    await signOut(page, 'First admin');

    provider.visitor = { sub: 'stranger', userInfo: { email: 'stranger@example.com', email_verified: true } };
    await press(page, 'Use single sign-on');
    await expect(page.getByText('Your address has no access here')).toBeVisible();
    // The provider would remember the stranger.
    await page.context().clearCookies();
    provider.visitor = { sub: 'first', userInfo: { email: 'first@example.com', email_verified: true } };
    await press(page, 'Use single sign-on');
    await whenLive(page, 'First admin');

    await page.goto(`${fresh.url}/settings/users`);
    await whenLive(page, 'First admin');
    await press(page, 'Add user');
    await fill(page, { Name: 'Second', Email: 'second@example.com' });
    await page.getByLabel('Role', { exact: true }).selectOption('admin');
    await press(page, 'Add user');
    await press(page, 'Done');
    await page.getByLabel('Role of First admin').selectOption('viewer');
    await press(page, 'Change role');
    await expect(page.getByRole('dialog')).toContainText('is the only admin who can sign in');
    await page.goto(fresh.link);
    await expect(page.getByText('This link has been used')).toBeVisible();
    expect(faults).toEqual([]);
  } finally {
    await Promise.all([fresh.stop(), provider.close()]);
  }
});

test('an admin invites a viewer, who sets a password, is promoted, and is removed', async ({
  page,
  browser,
}) => {
  await visit(page, '/settings/users');
  await press(page, 'Add user');
  await fill(page, { Name: 'Invited <b>', Email: 'invited@example.com' });
  await press(page, 'Add user');
  const link = await shownOnce(page);
  await press(page, 'Done');

  const theirs = await browser.newPage({ storageState: undefined });
  await theirs.goto(link.slice(0, -1));
  await expect(theirs.getByText('This link has been used, was cancelled or has expired')).toBeVisible();
  await expect(theirs.getByLabel('Password')).toBeHidden();
  await theirs.goto(link);
  await expect(theirs.getByLabel('Account')).toHaveValue('invited@example.com');
  await fill(theirs, { Password: 'short' });
  await press(theirs, 'Save and sign in');
  await expect(theirs.getByLabel('Password')).toHaveAccessibleDescription(
    /must have at least 12 characters/i,
  );
  await fill(theirs, { Password: TEST_PASSWORD });
  await press(theirs, 'Save and sign in');
  await whenLive(theirs, 'Invited');
  await theirs.getByRole('link', { name: 'Settings' }).click();
  await expect(theirs.getByRole('button', { name: 'Add secret' })).toBeDisabled();
  await theirs.getByRole('link', { name: 'Users' }).click();
  await expect(theirs.getByText('Only admins can see this')).toBeVisible();

  await theirs.getByRole('link', { name: 'Account' }).click();
  await press(theirs, 'Change password');
  await fill(theirs, { 'Current password': TEST_PASSWORD, 'New password': `new ${TEST_PASSWORD}` });
  await press(theirs, 'Change password');
  await expect(theirs.getByText('Password changed')).toBeVisible();

  await page.getByLabel('Role of Invited <b>').selectOption('operator');
  await press(page, 'Change role');
  await expect(page.getByLabel('Role of Invited <b>')).toHaveValue('operator');
  await press(page, 'Remove Invited <b>');
  await press(page, 'Remove');
  await expect(page.getByText('invited@example.com')).toBeHidden();
  await theirs.reload();
  await expect(theirs).toHaveURL(/\/sign-in/);
  await theirs.close();
});

test("removing an admin ends their links and the tokens that aren't kept, and a link can be cancelled", async ({
  page,
  seawall,
}) => {
  const leaver = await seawall.addUser('admin', 'Leaver');
  const [laptop, billing] = await Promise.all(
    ['laptop', 'billing'].map((name) => leaver.api(createToken, { body: { name, role: 'admin' } })),
  );
  const invite = (api, name: string) =>
    api(inviteUser, { body: { name, email: `${name}@example.com`, role: 'viewer' } });
  const [{ link }] = [await invite(leaver.api, 'theirs'), await invite(seawall.api, 'mistaken')];

  await visit(page, '/settings/users');
  const links = page.getByRole('table', { name: 'Open password links' });
  await expect(links.getByRole('row', { name: 'theirs@' })).toContainText(`Made by ${leaver.email}`);
  await press(page, 'Cancel the link for mistaken');
  await press(page, 'Cancel link');
  await press(page, 'Remove Leaver');
  await page.getByLabel('Keep billing').check();
  await press(page, 'Remove and revoke 1 token');
  await expect(page.getByRole('dialog')).toBeHidden();
  await expect(links.getByRole('row', { name: /theirs@|mistaken@/ })).toHaveCount(0);
  const status = async ({ token }) => (await seawall.api.get('/me', bearer(token))).status;
  expect([await status(laptop), await status(billing)]).toEqual([401, 200]);
  await page.goto(link);
  await expect(page.getByText('was cancelled')).toBeVisible();
});

test("signing in over the page as someone else leaves nothing of the earlier person's", async ({
  page,
  context,
  seawall,
}) => {
  const other = await seawall.addUser('admin', 'Someone else');
  await visit(page, '/workflows/-/new');
  await replaceCode(page.locator('.cm-content'), 'name: a_private_draft');
  await page.getByRole('link', { name: 'Settings' }).click();
  await page.getByRole('link', { name: 'Tokens' }).click();
  await press(page, 'Create token');
  await fill(page, { Name: 'left on screen' });
  await press(page, 'Create token');
  const token = await shownOnce(page);

  await context.clearCookies();
  await page.evaluate(() => dispatchEvent(new Event('visibilitychange')));
  await fill(page, { Email: other.email, Password: TEST_PASSWORD });
  expect(await page.content()).not.toContain(token);
  await press(page, 'Sign in');
  await whenLive(page, 'Someone else');
  await expect(page.getByRole('dialog')).toBeHidden();
  await page.goto('/workflows/-/new');
  await expect(page.locator('.cm-content')).toContainText('vertices');
  await expect(page.locator('.cm-content')).not.toContainText('a_private_draft');
});

test('a secret and a variable typed in Settings reach a call', async ({
  page,
  seawall,
  destination,
  publish,
}) => {
  await visit(page, '/settings');
  await press(page, 'Add secret');
  await fill(page, { Name: 'typed key', Value: ' sk_typed_value ' });
  await press(page, 'Save');
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('letters, digits and underscores');
  await fill(page, { Name: 'TYPED_KEY' });
  await expect(page.getByRole('dialog').getByRole('alert')).toBeHidden();
  await expect(page.getByLabel('Trim the value')).toBeChecked();
  await press(page, 'Save');
  await expect(page.getByRole('row', { name: 'TYPED_KEY' })).not.toContainText('sk_typed_value');

  await page.keyboard.press('ControlOrMeta+k');
  await page.keyboard.type('variab');
  await page.getByRole('option', { name: 'Variables' }).click();
  await press(page, 'Add variable');
  await fill(page, { Name: 'TYPED_URL', Value: ' as typed\n' });
  await expect(page.getByLabel('Trim the value')).not.toBeChecked();
  await press(page, 'Save');
  await press(page, 'Change TYPED_URL');
  await expect(page.getByLabel('Value', { exact: true })).toHaveValue(' as typed\n');
  await expect(page.getByRole('button', { name: 'Save' })).toBeDisabled();
  await fill(page, { Value: destination.url });
  await press(page, 'Save');
  await expect(page.getByRole('row', { name: 'TYPED_URL' })).toContainText(destination.url);

  const config = {
    url: '{{ vars.TYPED_URL }}/ping',
    method: 'GET',
    headers: { 'x-key': '{{ secrets.TYPED_KEY }}' },
  };
  await seawall.api.post('/runs?wait=30', { workflow: await publish({ ping: { type: 'GATEWAY', config } }) });
  expect(destination.arrivals).toMatchObject([{ path: '/ping', headers: { 'x-key': 'sk_typed_value' } }]);

  await press(page, 'Delete TYPED_URL');
  await press(page, 'Delete');
  await expect(page.getByRole('dialog')).toBeHidden();
  await expect(page.getByRole('row', { name: 'TYPED_URL' })).toBeHidden();
});

test('a token is shown once, keeps to its scope, and is revoked, and an expired one is marked', async ({
  page,
  seawall,
}) => {
  await seawall.api(createToken, { body: { name: 'lapsed', role: 'viewer', expiresInDays: 1e-9 } });
  await visit(page, '/settings/tokens');
  await expect(page.getByRole('row', { name: 'lapsed' })).toContainText('Expired');
  await press(page, 'Create token');
  await press(page, 'Create token');
  await expect(page.getByLabel('Name')).toHaveAccessibleDescription(/is required/i);
  await fill(page, { Name: 'scraper' });
  await page.getByLabel('metrics').check();
  await press(page, 'Create token');
  const token = await shownOnce(page);
  await press(page, 'Done');
  const status = async (path: string) => (await seawall.api.get(path, bearer(token))).status;
  expect([await status('/metrics'), await status('/runs')]).toEqual([200, 403]);

  await press(page, 'Revoke scraper');
  await press(page, 'Revoke');
  await expect(page.getByRole('dialog')).toBeHidden();
  await expect(page.getByRole('row', { name: 'scraper' })).toBeHidden();
  expect(await status('/metrics')).toBe(401);
});

test("an alert channel takes a test, and a real alert's link opens the incident", async ({
  page,
  seawall,
  destination,
  publish,
}) => {
  await visit(page, '/settings/alerts');
  await press(page, 'Add channel');
  await fill(page, { Name: 'pager', URL: destination.on('/pager', 410, 200) });
  await page.getByLabel('Format').selectOption('webhook');
  await press(page, 'Add channel');
  expect(await shownOnce(page)).toMatch(/^whsec_/);
  await press(page, 'Done');
  await press(page, 'Send a test');
  await expect(page.getByText('The test was not delivered')).toBeVisible();
  await press(page, 'Send a test');
  await expect(page.getByText('pager took the test')).toBeVisible();

  const workflow = await publish({
    check: { type: 'ASSERT', config: { that: 'false', message: 'Totals differ' } },
  });
  await seawall.api.post('/runs', { workflow });
  await expect(page.getByRole('row', { name: 'Totals differ' })).toContainText('Delivered');
  await press(page, 'Remove pager');
  await press(page, 'Remove');
  await expect(page.getByText('Nobody is told when runs fail')).toBeVisible();

  const alert = destination.arrivalsAt('/pager').find(({ body }) => body.includes(workflow))!;
  await page.goto(JSON.parse(alert.body).data.url);
  await expect(page.getByRole('row', { name: workflow })).toContainText('Totals differ');
});

test('on a phone, long names leave every button in view', async ({ page, seawall, destination, publish }) => {
  const name = 'W'.repeat(60);
  const { api } = await seawall.addUser('admin', name, `${name.toLowerCase()}@example.com`);
  await api(inviteUser, { body: { name, email: `guest.${name}@example.com`, role: 'viewer' } });
  await api(createToken, { body: { name, role: 'viewer', scopes: ['destinations', 'recoveries'] } });
  for (const kind of ['secrets', 'variables']) await api.put(`/${kind}/${name}`, { value: name });
  const channel = await api.post('/alerts/channels', { name, format: 'webhook', url: destination.url });
  const workflow = await publish(
    { [name]: post(destination.url) },
    { name: name.toLowerCase(), triggers: { [name]: { type: 'cron', cron: '0 0 29 2 *' } } },
  );

  await page.setViewportSize({ width: 375, height: 780 });
  const settings = ['secrets', 'variables', 'users', 'tokens', 'alerts'].map((tab) => `/settings/${tab}`);
  for (const path of [...settings, `/workflows/${workflow}`]) {
    await page.goto(path);
    await expect(page.getByRole('main').getByText(name).first()).toBeAttached();
    await expect(page.getByRole('status', { name: 'Loading' })).toHaveCount(0);
    const outOfView = await page
      .locator('main :is(button, select):not([role=tab], .react-flow *)')
      .evaluateAll((controls) =>
        controls
          .filter((control) => control.getBoundingClientRect().right > 375)
          .map((control) => control.ariaLabel ?? control.textContent),
      );
    expect.soft(outOfView, path).toEqual([]);
  }
  await api.delete(`/alerts/channels/${channel.body.id}`);
});
