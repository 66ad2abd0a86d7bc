import type { Locator, Page } from '@playwright/test';
import { listUsers } from '@/lib/contracts/access';
import { listRuns } from '@/lib/contracts/monitor';
import { getRun } from '@/lib/contracts/runs';
import { getWorkflow } from '@/lib/contracts/workflows';
import { button, dialog, typeJson, visit } from './support/console';
import { expect, test } from './support/fixtures';

const ONE_STEP = { only: { type: 'TRANSFORM', config: { value: 1 } } };

/** Both presses come before the page can mark the button busy. */
const doublePress = (target: Locator) =>
  target.evaluate((element: HTMLElement) => [element, element].forEach((each) => each.click()));

/**
 * Presses twice at once. Seawall makes the change, but its answer is cut off, and so is every read, which would show
 * the change. Then it presses twice again.
 */
async function pressThroughLostAnswer(page: Page, target: Locator) {
  await expect(target).toBeEnabled();
  const keys: (string | undefined)[] = [];
  await page.route('**/api/v1/**', async (route) => {
    const key = route.request().headers()['idempotency-key'];
    if (!key) return keys.length === 1 ? route.abort() : route.fallback();
    if (keys.push(key) > 1) return route.fallback();
    await route.fetch();
    await route.abort();
  });
  await doublePress(target);
  await expect(page.getByText('may or may not have arrived').first()).toBeVisible();
  await expect(target).toBeEnabled();
  await doublePress(target);
  await expect(page.getByText('Your earlier attempt had gone through')).toBeVisible();
  await page.unrouteAll({ behavior: 'wait' });
  expect(keys).toEqual([keys[0], keys[0]]);
}

test('Start run starts one run, and a deliberate second start another', async ({
  page,
  seawall,
  publish,
}) => {
  const workflow = await publish(ONE_STEP);
  const runs = async () => (await seawall.api(listRuns, { query: { workflow: [workflow] } })).items;
  await visit(page, `/workflows/${workflow}`);
  await button(page, 'Start a run').click();
  await pressThroughLostAnswer(page, button(dialog(page), 'Start run'));
  await expect(page).toHaveURL(`/runs/${(await runs())[0]?.id}`);
  expect(await runs()).toHaveLength(1);

  await page.goBack();
  await button(page, 'Start a run').click();
  await button(dialog(page), 'Start run').dblclick();
  await expect(page).toHaveURL(/\/runs\//);
  expect(await runs()).toHaveLength(2);
});

test('Publish adds one version', async ({ page, seawall, publish }) => {
  const name = await publish(ONE_STEP);
  await visit(page, `/workflows/${name}/edit`);
  await button(page, 'To YAML').click();
  await expect(page.getByText('Publishing adds v2')).toBeVisible();
  await pressThroughLostAnswer(page, button(page, 'Publish'));
  await expect(page.getByText(`Published ${name} v2`)).toHaveCount(1);
  expect((await seawall.api(getWorkflow, { params: { name } })).latestVersion).toBe(2);
});

test('Send gives one approval', async ({ page, seawall, publish, startRuns }) => {
  const config = { signal: 'approve' };
  const workflow = await publish({
    first: { type: 'WAIT', config },
    second: { type: 'WAIT', config, after: ['first'] },
  });
  const [id = ''] = await startRuns(workflow, 1, 'RUNNING');
  await visit(page, `/runs/${id}`);
  await button(page, 'Send signal').click();
  await typeJson(page, 'Payload', '{"approved": true}');
  await pressThroughLostAnswer(page, button(dialog(page), 'Send'));
  expect((await seawall.api(getRun, { params: { id } })).signals).toHaveLength(1);
});

test('Confirm starts one recovery', async ({ page, seawall, outage }) => {
  const [id = ''] = (await outage(1)).ids;
  await visit(page, `/runs/${id}`);
  await button(page, 'Retry').click();
  await pressThroughLostAnswer(page, button(dialog(page), 'Retry 1 run'));
  await expect(page.getByText('Retry started')).toHaveCount(1);
  expect((await seawall.api(getRun, { params: { id } })).history).toHaveLength(1);
});

test('Add user adds one, and shows the link that the lost answer held', async ({ page, seawall }) => {
  const email = 'twice@example.com';
  await visit(page, '/settings/users');
  await button(page, 'Add user').click();
  await dialog(page).getByLabel('Name').fill('Pressed twice');
  await dialog(page).getByLabel('Email').fill(email);
  await pressThroughLostAnswer(page, button(dialog(page), 'Add user'));
  await expect(dialog(page)).toContainText('/set-password#');
  expect((await seawall.api(listUsers)).items.filter((user) => user.email === email)).toHaveLength(1);
});
