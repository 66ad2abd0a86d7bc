import { childrenOf, loopOver, waitFor, whenInStatus } from '@/lib/testing/loops';
import { recover, runToEnd } from '@/lib/testing/runs';
import { button, confirm, dialog, region, rows, sheet, typeJson, visit } from './support/console';
import { expect, post, test } from './support/fixtures';

test('a run that waits for an approval is found, says what is asked, and keeps a typed answer from Esc', async ({
  page,
  destination,
  publish,
  startRuns,
}) => {
  const workflow = await publish({
    quote: post(destination.on('/quote', { json: { refund: 1999 } })),
    approval: { ...waitFor('decide'), after: ['quote'], when: "input.customer == 'cus_4701'" },
    rest: { type: 'DELAY', config: { seconds: 3600 }, when: "input.customer != 'cus_4701'" },
  });
  await startRuns(workflow, 3, 'RUNNING');
  await visit(page, `/?workflow=${workflow}`);
  await expect(rows(page)).toHaveText([/Waiting for a timer/, /a timer/, /Waiting for the signal decide/]);

  await button(page, 'Filter').click();
  await page.getByRole('option', { name: /^a timer/ }).click();
  await page.keyboard.press('Escape');
  await expect(rows(page)).toHaveText([/order-3/, /order-2/]);
  await button(page, 'Awaiting a signal 1').click();
  await expect(rows(page)).toHaveText([/order-1/]);

  await rows(page).click();
  await expect(sheet(page)).toContainText('Waiting for the signal decide');
  await button(sheet(page), 'Send signal').click();
  await expect(dialog(page)).toContainText(`order-1 of ${workflow}`);
  await expect(dialog(page).getByRole('group', { name: 'Input' })).toContainText('cus_4701');
  await dialog(page).getByRole('tab', { name: 'Output of quote' }).click();
  await expect(dialog(page)).toContainText('1999');

  await typeJson(page, 'Payload', '{"approved": true}');
  await page.keyboard.press('Escape');
  await page.keyboard.press('Escape');
  await expect(dialog(page).getByRole('alert')).toHaveText('Closing discards what you typed.');
  await expect(dialog(page).getByRole('textbox', { name: 'Payload' })).toHaveText('{"approved": true}');
  await confirm(page, 'Send');
  await expect(rows(page)).toHaveText([/Succeeded.*No longer matches/]);
});

test('a run is followed by its key from its start, through a Start over, into the audit log', async ({
  page,
  destination,
  publish,
}) => {
  const workflow = await publish({ charge: post(destination.on('/charge', 400)) });
  async function start(input: string) {
    await visit(page, `/workflows/${workflow}`);
    await button(page, 'Start a run').click();
    await typeJson(page, 'Input', input);
    await page.getByLabel('Key (optional)').fill('inv-7');
    await button(dialog(page), 'Start run').click();
  }
  await start('{"amount": 1}');
  await expect(page.getByRole('heading', { name: 'inv-7', level: 1 })).toBeVisible();
  await start('{"amount": 2}');
  await expect(dialog(page).getByRole('alert')).toContainText(/Nothing was started.*another input/);
  await dialog(page).getByRole('link', { name: 'Open that run' }).click();

  await button(page, 'Start over').click();
  await page.getByLabel('Reason').fill('Once more');
  await confirm(page, 'Start over 1 run');
  await button(page, 'View').click();
  const failedAgain = page.getByRole('table', { name: 'Failed again' });
  await expect(failedAgain).toContainText(/inv-7.*Failed/);
  await failedAgain.getByRole('link', { name: 'inv-7' }).click();
  await page.getByRole('tab', { name: /History/ }).click();
  await expect(page.getByRole('tabpanel')).toContainText(/Start over.*Once more/);

  await visit(page, `/?workflow=${workflow}&q=inv-7`);
  await expect(rows(page)).toHaveText([/Failed.*inv-7/, /Superseded.*inv-7/]);
  await visit(page, '/audit?q=inv-7');
  await expect(page.getByRole('row').filter({ hasText: workflow })).toHaveText([
    /Start over · 1 run \(inv-7\) of .* answered 400/,
    /run\.start.*inv-7 of/,
  ]);
  await visit(page, '/recoveries');
  await page.getByRole('table').waitFor();
});

test('runs in a tree say what holds them up, and offer only the actions that can work', async ({
  page,
  seawall: { api },
  destination,
  publish,
}) => {
  const undo = (path: string, status: number) => ({
    undo: { url: destination.on(path, status), method: 'POST', destination: path.slice(1) },
  });
  const child = await publish({ charge: post(destination.on('/charge', 200), {}, undo('/refund', 400)) });
  const vertices = { reserve: post(destination.url, {}, undo('/release', 200)) };
  const parent = await publish({ ...vertices, each: { ...loopOver(child), after: ['reserve'] } });

  await test.step("a parent that is red from its children's undo", async () => {
    const { id } = await runToEnd(api, parent, [{}, {}]);
    await visit(page, `/runs/${id}`);
    await button(page, 'Undo').click();
    await expect(region(page, 'Preview')).toContainText('3 runs will be undone');
    await expect(region(page, 'Preview')).toContainText('2 of them are child runs');
    await confirm(page, 'Undo 3 runs');
    await expect(page.getByText('The undo of 2 child runs did not finish', { exact: true })).toBeVisible();
    await expect(page.getByText('None of this run’s own undo calls has been sent')).toBeVisible();
    await button(page, 'Resolve').click();
    await expect(dialog(page)).toContainText('Children whose undo failed stay red');
    await page.keyboard.press('Escape');
    await button(page, 'Retry').click();
    await expect(region(page, 'Preview')).toContainText('3 runs will be retried');
    await expect(region(page, 'Preview')).toContainText(/Failed steps\s*2 refused/);
    await page.keyboard.press('Escape');
    await page.getByRole('link', { name: 'The children that failed' }).click();
    await expect(rows(page)).toHaveText([/undo:charge/, /undo:charge/]);
    await rows(page).first().click();
    await expect(sheet(page)).toContainText('Retry goes on with the undo');
  });

  await test.step('a red child that was abandoned with its parent', async () => {
    const redOrWaiting = await publish({
      charge: post(destination.on('/declined', 400), {}, { when: 'input.red' }),
      hold: { ...waitFor('never'), when: '!input.red' },
    });
    const workflow = await publish({ each: loopOver(redOrWaiting) });
    const { id } = (await api.post('/runs', { workflow, input: [{ red: true }, { red: false }] })).body;
    await expect.poll(async () => (await childrenOf(api, id, 'FAILED')).length).toBe(1);
    await recover(api, { action: 'cancel', runIds: [id] });
    await whenInStatus(api, id, 'CANCELLED');

    await visit(page, `/runs/${id}`);
    await expect(region(page, 'Step each')).toContainText(/Failed\s*1\s*Running\s*0\s*Cancelled\s*1/);
    await page.getByRole('link', { name: 'Failed child runs' }).click();
    await expect(rows(page)).toHaveText([/Abandoned/]);
    await rows(page).click();
    await expect(sheet(page)).toContainText('Abandoned with its parent');
    await button(sheet(page), 'More actions').click();
    await expect(page.getByRole('menuitem', { name: /^Retry.*A run whose loop led to it/ })).toBeDisabled();
    await page.keyboard.press('Escape');
    await button(sheet(page), 'Resolve').click();
    await expect(dialog(page).getByRole('radio', { name: /^Close/ })).toBeChecked();
    await confirm(page, 'Resolve 1 run');
  });
});
