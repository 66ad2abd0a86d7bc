import type { Page } from '@playwright/test';
import { countRuns } from '@/lib/contracts/monitor';
import { startBatch } from '@/lib/contracts/runs';
import { button, dialog, visit, whenLive } from './support/console';
import { expect, test } from './support/fixtures';

const definition = (name: string, url: string, more = '') => `name: ${name}
inputSchema:
  type: object
  required: [invoice]
  properties:
    invoice: { type: integer, minimum: 1 }
vertices:
  fetch:
    type: GATEWAY
    config: { method: GET, url: "${url}", query: { invoice: "{{ input.invoice }}" } }
${more}`;

const taxAfter = (vertex: string) => `  tax:
    type: TRANSFORM
    after: [${vertex}]
    config: { value: "{{ steps.fetch.body.amount * 0.21 }}" }
`;

const editor = (page: Page) => page.getByRole('textbox', { name: 'Definition' });
const submit = (page: Page) => dialog(page).locator('[type=submit]').click();

test('a bad release goes from the editor through rollback to Start over', async ({
  page,
  seawall,
  destination,
}) => {
  const name = `release_${test.info().retry}_${test.info().repeatEachIndex}`;
  const url = destination.on('/invoice', { status: 200, json: { total: 100 } });
  const counts = (version: number) => seawall.api(countRuns, { query: { workflow: [name], version } });

  await test.step('publish v1 from a draft that outlives a reload, and start a run from its form', async () => {
    await page.goto('/workflows');
    await page.getByRole('link', { name: 'New workflow' }).click();
    await expect(page.getByText('Publishing creates order_total')).toBeVisible();
    await editor(page).fill(definition(name, url));
    await expect(page.getByText(`Publishing creates ${name}`)).toBeVisible();
    await page.reload();
    await whenLive(page);
    await button(page, 'Publish').click();

    await button(page, 'Start a run').click();
    await page.getByLabel('invoice', { exact: true }).fill('0');
    await submit(page);
    await expect(page.getByLabel('invoice', { exact: true })).toHaveAttribute('aria-invalid', 'true');
    await page.getByLabel('invoice', { exact: true }).fill('9007199254740993');
    await submit(page);
    await expect(page).toHaveURL(/\/runs\//);
    await destination.waitFor('/invoice', 1);
    expect(destination.arrivalsAt('/invoice')[0]?.url).toContain('invoice=9007199254740993');
  });

  await test.step('edit, with errors in place', async () => {
    await page.goto(`/workflows/${name}`);
    await page.getByRole('link', { name: 'Edit', exact: true }).click();
    await editor(page).fill(definition(name, url, taxAfter('fech')));
    await expect(page.getByRole('list', { name: 'Problems' })).toContainText('no vertex named "fech"');
    await expect(page.locator('.cm-lintRange-error').first()).toBeVisible();
    await expect(button(page, 'Publish')).toBeDisabled();

    await editor(page).fill(definition(name, url, taxAfter('fetch')));
    await expect(page.getByText('Publishing adds v2')).toBeVisible();
    await expect(page.getByLabel('Workflow graph').getByText('tax')).toBeVisible();
    await button(page, 'Publish').click();
    await expect(page.getByRole('group', { name: 'Changes from v1 to v2' })).toContainText(
      '4 lines added, 0 lines removed',
    );
  });

  await test.step('deploy, and see it roll back', async () => {
    await button(page, 'Deploy v2').click();
    await page.getByLabel('Stages', { exact: true }).fill('100');
    await expect(dialog(page)).toContainText('must start below 100');
    await expect(button(dialog(page), 'Start deployment')).toBeDisabled();
    await page.getByLabel('Stages', { exact: true }).fill('25, 100');
    await submit(page);
    await expect(page.getByText('v2 takes 25% of new runs')).toBeVisible();

    const runs = Array.from({ length: 120 }, (_, index) => ({ input: { invoice: index + 1 } }));
    await seawall.api(startBatch, { body: { workflow: name, runs } });
    await expect(page.getByText('v2 was rolled back to v1')).toBeVisible({ timeout: 20_000 });
    await expect(page.getByText('v2 fails significantly more than v1')).toBeVisible();
    await expect(page.getByRole('group', { name: 'v2', exact: true })).toContainText('100% failed');
    await expect.poll(async () => (await counts(2)).RUNNING).toBe(0);
  });

  const exposed = (await counts(2)).FAILED;
  await test.step('Retry warns that it stays on v2', async () => {
    await page.getByRole('table', { name: 'Runs that got v2' }).getByRole('link').first().click();
    await button(page, /^Retry/).click();
    await expect(dialog(page)).toContainText(/rolled back/);
    await page.goBack();
  });

  await test.step('start the exposed runs over on v1', async () => {
    await button(page, `Start over ${exposed} failed runs on v1`).click();
    await submit(page);
    await expect(page.getByRole('link', { name: `${exposed} superseded` })).toBeVisible({ timeout: 20_000 });
    await expect.poll(async () => (await counts(1)).SUCCEEDED).toBe(121);
  });
});

test('an operator promotes now, and returns in one step', async ({ page, seawall, publish }) => {
  const name = await publish({ only: { type: 'TRANSFORM', config: { value: 1 } } });
  await visit(page, `/workflows/${name}/edit`);
  await button(page, 'To YAML').click();
  await expect(editor(page)).toContainText('type: TRANSFORM');
  await button(page, 'Publish').click();
  await expect(page.getByText('v2 is the same as v1')).toBeVisible();
  await button(page, 'Deploy v2').click();
  await submit(page);

  await button(page, 'Promote now').click();
  await submit(page);
  await expect(page.getByText('v2 replaced v1')).toBeVisible();
  await button(page, 'Return to v1').click();
  await page.getByLabel('Reason').fill('<b>Second thoughts</b>');
  await submit(page);
  await expect(page.getByText('after v2 was promoted: <b>Second thoughts</b>')).toBeVisible();
  expect((await seawall.api.get(`/workflows/${name}`)).body).toMatchObject({ liveVersion: 1 });

  await page.goto(`/workflows?q=${name}`);
  await page.getByRole('link', { name }).click();
  await page.getByRole('tab', { name: 'Deployments' }).click();
  await expect(page.getByRole('row', { name: 'v1 → v2' })).toContainText('Rolled back');
});
