import { recover } from '@/lib/testing/runs';
import { button, confirm, dialog, incident, region, rows, sheet, typeJson, visit } from './support/console';
import { expect, post, test } from './support/fixtures';

test('what is selected is what the list shows, and Back returns to the same place in it', async ({
  page,
  seawall,
  destination,
  publish,
  startRuns,
}) => {
  const workflow = await publish({ charge: post(destination.on('/charge', 400)) });
  const ids = await startRuns(workflow, 250, 'FAILED');
  const row = (key: string) => rows(page).filter({ has: page.getByRole('link', { name: key, exact: true }) });
  const selection = region(page, 'Selection');
  await visit(page, `/?workflow=${workflow}&status=FAILED`);

  await test.step('Enter applies a search, as the list spells it, before the next key', async () => {
    await expect(row('order-250')).toBeVisible();
    await page.keyboard.press('/');
    await page.keyboard.insertText('customer: cus_4803');
    for (const key of ['Enter', 'a', 'r']) await page.keyboard.press(key);
    await expect(region(page, 'Preview')).toContainText('1 run will be retried');
    await page.keyboard.press('Escape');
    await expect(rows(page)).toHaveText([/order-103/]);
    await page.keyboard.press('Escape');
    await expect(selection).toBeHidden();
    // With nothing selected, `r` would offer the whole incident, which this search mostly hides.
    await page.keyboard.press('r');
    await page.keyboard.press('?');
    await expect(dialog(page)).toContainText('Select all matching');
    await page.keyboard.press('Escape');
    await page.goBack();
    await expect(page.getByRole('searchbox')).toHaveValue('');
  });

  await test.step('Back keeps the loaded rows and the place among them', async () => {
    await expect(async () => {
      await page.mouse.wheel(0, 500);
      await expect(row('order-120')).toBeAttached({ timeout: 100 });
    }).toPass({ intervals: [0] });
    await row('order-120').click();
    const before = await row('order-120').boundingBox();
    await sheet(page).getByRole('link', { name: 'Open as a page' }).click();
    await expect(page.getByRole('heading', { name: 'order-120', level: 1 })).toBeVisible();
    await page.goBack();
    await expect.poll(() => row('order-120').boundingBox()).toEqual(before);
    await page.keyboard.press('Escape');
  });

  await test.step('all but one is all but one, and a row that has left the filter is not among them', async () => {
    await page.keyboard.press('a');
    await expect(selection).toContainText('all 250 matching selected');
    await row('order-120').getByRole('checkbox').click();
    await expect(selection).toContainText('249 selected');

    await seawall.api.post('/recoveries', { action: 'resolve', mode: 'close', runIds: [ids[120]] });
    await expect(row('order-121')).toContainText('No longer matches');
    await expect(row('order-121').getByRole('checkbox')).not.toBeChecked();
    await expect(selection).toContainText('248 selected');

    await button(selection, 'Resolve').click();
    await expect(dialog(page)).toContainText('except 1 run');
    await typeJson(page, 'Output', '{"paid": true}');
    for (let press = 0; press < 2; press++) await page.keyboard.press('Escape');
    await expect(button(dialog(page), 'Discard')).toBeVisible();
    await expect(dialog(page).getByRole('textbox', { name: 'Output' })).toHaveText('{"paid": true}');
    await dialog(page)
      .getByRole('radio', { name: /^Close/ })
      .check();
    await confirm(page, 'Resolve 248 runs');
    await expect(row('order-119')).toContainText('Resolved');
    await expect(row('order-120')).toContainText('Failed');
  });
});

test('runs stay in view below four incidents and two paused recoveries, on a laptop and on a phone', async ({
  page,
  destination,
  publish,
  startRuns,
  seawall,
}) => {
  const failing = async (status: number) => {
    const workflow = await publish({ charge: post(destination.on(`/${status}`, status)) });
    await startRuns(workflow, 12, 'FAILED');
    return workflow;
  };
  const workflows = await Promise.all([400, 404, 409, 422].map(failing));
  const paused = await Promise.all(
    workflows.slice(0, 2).map((workflow) => recover(seawall.api, { action: 'retry', filter: { workflow } })),
  );
  await page.setViewportSize({ width: 1280, height: 800 });
  await visit(page, '/');
  await expect(page.getByRole('list', { name: 'Recent recoveries' })).toContainText('More recoveries');

  await expect(region(page, 'Incidents').getByRole('listitem')).toHaveCount(4);
  await expect(rows(page).nth(3)).toBeInViewport({ ratio: 1 });
  await page.setViewportSize({ width: 390, height: 844 });
  await expect(region(page, 'Incidents').getByRole('listitem')).toHaveCount(1);
  // The second row reaches the bar at the bottom, so the first is clear of it.
  await expect(rows(page).nth(1)).toBeInViewport({ ratio: 1 });
  await button(page, 'Show all').click();
  await expect(region(page, 'Incidents').getByRole('listitem')).toHaveCount(4);

  await test.step('a second Retry names the paused one, which then has nothing pending', async () => {
    await page.setViewportSize({ width: 1280, height: 800 });
    destination.on('/400', 200);
    await button(incident(page, workflows[0]!), 'Retry').click();
    await expect(dialog(page)).toContainText('7 runs also pending in another recovery');
    await confirm(page, 'Retry 12 runs');
    await visit(page, `/recoveries/${paused[0]!.id}`);
    await expect(region(page, 'Progress')).toContainText(/Skipped 7\s*Pending 0/);
    await expect(button(page, 'Resume')).toBeHidden();
  });
  await seawall.api.post(`/recoveries/${paused[1]!.id}/abort`);
});
