import type { Page } from '@playwright/test';
import { bearer } from '@/lib/contracts/call-route';
import { startOidcProvider } from '@/lib/testing/oidc-provider';
import { TEST_PASSWORD } from '@/lib/testing/sessions';
import { visit, whenLive } from './support/console';
import { expect, test } from './support/fixtures';
import { startSeawall } from './support/seawall';

const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).last().click();
const shownOnce = (page: Page) => page.getByRole('dialog').locator('pre').innerText();

async function fill(page: Page, values: Record<string, string>) {
  for (const [label, value] of Object.entries(values))
    await page.getByLabel(label, { exact: true }).fill(value);
}

async function signOut(page: Page) {
  await whenLive(page, 'First admin');
  await press(page, 'Account and theme');
  await page.getByRole('menuitem', { name: 'Sign out' }).click();
  await expect(page).toHaveURL(/\/sign-in$/);
}

test('a new install: the printed link creates the admin, who signs in by password and by single sign-on', async ({
  page,
}) => {
  const provider = await startOidcProvider();
  const fresh = await startSeawall('start', provider.env);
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
    await signOut(page);

    await page.goto(`${fresh.url}/audit?q=user`);
    await fill(page, { Email: 'first@example.com', Password: 'not the password' });
    await press(page, 'Sign in');
    await expect(page.getByText('The email or the password is wrong')).toBeVisible();
    await fill(page, { Password: TEST_PASSWORD });
    await press(page, 'Sign in');
    await expect(page).toHaveURL(`${fresh.url}/audit?q=user`);
    await signOut(page);

    provider.claims = { sub: 'stranger', email: 'stranger@example.com', email_verified: true };
    await press(page, 'Use single sign-on');
    await expect(page.getByText('Your address has no access here')).toBeVisible();
    provider.claims = { sub: 'first', email: 'first@example.com', email_verified: true };
    await press(page, 'Use single sign-on');
    await whenLive(page, 'First admin');
    expect(faults).toEqual([]);
  } finally {
    await Promise.all([fresh.stop(), provider.server.close()]);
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
  await theirs.goto(link);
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
  await press(page, 'Save');
  await expect(page.getByRole('row', { name: 'TYPED_KEY' })).not.toContainText('sk_typed_value');

  await page.getByRole('link', { name: 'Variables' }).click();
  await press(page, 'Add variable');
  await fill(page, { Name: 'TYPED_URL', Value: 'https://staging.example.com' });
  await press(page, 'Save');
  await press(page, 'Change TYPED_URL');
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

test('a token is shown once, keeps to its scope, and is revoked', async ({ page, seawall }) => {
  await visit(page, '/settings/tokens');
  await press(page, 'Create token');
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
  await expect(page.getByText('answered 410')).toBeVisible();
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
