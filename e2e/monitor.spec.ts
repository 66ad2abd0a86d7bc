import { readFile } from 'node:fs/promises';
import { TEST_PASSWORD } from '@/lib/testing/sessions';
import { button, confirm, dialog, incident, region, rows, sheet, visit } from './support/console';
import { expect, post, test } from './support/fixtures';

test('status, facets, search and time all narrow the list, live in the URL and are exported', async ({
  page,
  destination,
  publish,
  startRuns,
  outage,
}) => {
  const { workflow } = await outage(12);
  await startRuns(workflow, 3, 'SUCCEEDED');
  await startRuns(await publish({ ping: post(destination.url) }), 1, 'SUCCEEDED');
  await visit(page, '/');
  await button(page, 'Filter').click();
  await page.getByPlaceholder('Filter by…').fill(workflow);
  await page.getByRole('option', { name: workflow }).click();
  await page.keyboard.press('Escape');
  await expect(rows(page)).toHaveCount(15);
  await button(page, 'Failed 12').click();
  await expect(rows(page)).toHaveCount(12);
  await page.getByRole('searchbox').fill(' cus_4711 ');
  await expect(rows(page)).toHaveText([/order-11/]);
  await page.reload();
  await expect(rows(page)).toHaveText([/order-11/]);

  await button(page, 'Export').click();
  const download = page.waitForEvent('download');
  await page.getByRole('menuitem', { name: /CSV/ }).click();
  const lines = (await readFile(await (await download).path(), 'utf8')).trim().split('\n');
  expect(lines).toEqual([expect.stringContaining('status'), expect.stringContaining('order-11')]);

  await page.goBack();
  await expect(page.getByRole('searchbox')).toHaveValue('');
  await expect(page.locator('.recharts-bar-rectangle path').first()).toBeVisible();
  const chart = (await page.getByRole('img', { name: /Runs by start time/ }).boundingBox())!;
  await page.mouse.move(chart.x + 1, chart.y + 30);
  await page.mouse.down();
  await page.mouse.move(chart.x + chart.width - 1, chart.y + 30);
  await page.mouse.up();
  await expect(page).toHaveURL(/from=.*to=/);
  await expect(rows(page)).toHaveCount(12);

  await button(page, 'Time').click();
  await page.getByLabel('Started since').fill('2020-01-01T00:00');
  await page.getByLabel('Started before').fill('2020-01-02T00:00');
  await button(page, 'Apply').click();
  await expect(page.getByText('No runs match')).toBeVisible();

  await page.goto('/?status=FALIED');
  await expect(page.getByText('This link’s filter can’t be read')).toBeVisible();
});

test('rows are patched in place, and new ones wait to be asked for', async ({
  page,
  seawall,
  destination,
  startRuns,
  outage,
}) => {
  const { workflow, ids } = await outage(3);
  await page.goto(`/?workflow=${workflow}&status=FAILED`);
  const newest = rows(page).filter({ hasText: 'order-3' });
  await expect(incident(page, workflow)).toBeVisible();
  await newest.hover();
  const before = await newest.boundingBox();

  await seawall.api.post('/recoveries', { action: 'retry', runIds: [ids[2]] });
  await expect(newest).toContainText('Succeeded');
  await newest.hover({ position: { x: 200, y: 10 } });
  destination.on('/charge', 400);
  await startRuns(workflow, 2, 'FAILED');
  await expect(async () => {
    await page.mouse.move(before!.x + 300 + Math.random(), before!.y + 10);
    await expect(button(page, '2 new runs')).toBeVisible({ timeout: 200 });
    await expect(incident(page, 'answered 400')).toBeAttached({ timeout: 200 });
  }).toPass();
  expect(await newest.boundingBox()).toEqual(before);
  await button(page, '2 new runs').click();
  await expect(rows(page)).toHaveText([/order-5/, /order-4/, /order-2/, /order-1/]);
});

test('keys move through runs and their sheet, and the palette finds one', async ({ page, outage }) => {
  const { workflow, ids } = await outage(4);
  await page.goto(`/?workflow=${workflow}`);
  await expect(rows(page)).toHaveCount(4);
  await page.keyboard.press('j');
  await expect(rows(page).first().getByRole('link')).toBeFocused();
  await page.keyboard.press('Enter');
  await expect(sheet(page).getByRole('heading', { name: 'order-4' })).toBeVisible();
  await page.keyboard.press('ArrowDown');
  await expect(sheet(page).getByRole('heading', { name: 'order-3' })).toBeVisible();
  await page.keyboard.press('Escape');
  await expect(sheet(page)).toBeHidden();
  await page.keyboard.press('x');
  await page.keyboard.press('Shift+J');
  await expect(region(page, 'Selection')).toContainText('2 selected');
  await page.keyboard.press('r');
  await expect(dialog(page)).toContainText('2 runs will be retried');
  await page.keyboard.press('Escape');
  await expect(dialog(page)).toBeHidden();
  await expect(region(page, 'Selection')).toBeVisible();

  await page.keyboard.press('?');
  await expect(dialog(page)).toContainText('Select all matching');
  await page.keyboard.press('Escape');
  await expect(dialog(page)).toBeHidden();
  await page.keyboard.press('ControlOrMeta+k');
  await dialog(page).getByRole('combobox').fill(ids[0]!);
  await expect(dialog(page).getByRole('option', { selected: true })).toContainText('Open run');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('heading', { name: 'order-1', level: 1 })).toBeVisible();
});

test('a lost connection and an expired sign-in are shown, and lose nothing that was typed', async ({
  page,
  context,
  admin,
  destination,
  outage,
}) => {
  const { workflow } = await outage(2);
  await page.goto('/');
  await button(incident(page, workflow), 'Retry').click();
  const reason = page.getByLabel('Reason');
  await reason.fill('Typed at 3 a.m.');
  await expect(button(dialog(page), 'Retry 2 runs')).toBeEnabled();

  await context.setOffline(true);
  await expect(page.getByText('Connection lost')).toBeVisible();
  await button(dialog(page), 'Retry 2 runs').click();
  await expect(dialog(page).getByRole('alert')).toContainText("can't be reached");
  await context.setOffline(false);
  await expect(page.getByText('Connection lost')).toBeHidden();

  await context.clearCookies();
  const signIn = page.getByRole('dialog', { name: 'Your sign-in has expired' });
  await signIn.getByLabel('Email').fill(admin.email);
  await signIn.getByLabel('Password').fill(TEST_PASSWORD);
  await button(signIn, 'Sign in').click();
  await expect(signIn).toBeHidden();
  await expect(reason).toHaveValue('Typed at 3 a.m.');
  // The click made while offline was not kept and sent later.
  expect(destination.arrivals).toHaveLength(2);
  await confirm(page, 'Retry 2 runs');
  await destination.waitFor('/charge', 4);
});
