import { controlDestination } from '@/lib/contracts/destinations';
import { tokenBucket } from '@/lib/testing/limiters';
import { call, startMany, whenAllEnded } from '@/lib/testing/runs';
import { rows } from './support/console';
import { expect, test } from './support/fixtures';

test('an operator sees a limit being found, then pauses, caps and resumes the destination', async ({
  page,
  publish,
  seawall,
  destination,
}) => {
  const limiter = tokenBucket(10, 1);
  const url = destination.on('/charge', () => (limiter(performance.now()) ? 200 : 429));
  const name = 'pay/ments eu';
  const workflow = await publish({ charge: call(url, { destination: name }) });
  await startMany(seawall.api, workflow, 400);
  await destination.waitFor('/charge', 30);

  await page.goto('/destinations');
  const row = page.getByRole('row').filter({ hasText: name });
  await row.getByRole('link', { name, exact: true }).click();
  await expect(page.getByRole('heading', { name })).toBeVisible();
  await expect(row).toContainText('Throttled');
  await expect(page.getByRole('img', { name: /[1-9]\d* succeeded, [1-9]\d* rejected/ })).toBeVisible();

  const dialog = page.getByRole('dialog');
  await page.getByRole('button', { name: 'Pause' }).click();
  await dialog.getByLabel('Reason').fill('Vendor maintenance');
  await dialog.getByRole('button', { name: 'Pause' }).click();
  await expect(row).toContainText('Paused');

  await page.getByRole('button', { name: 'Set caps' }).click();
  await dialog.getByLabel('Sends per second').fill('5oo');
  await dialog.getByRole('button', { name: 'Save caps' }).click();
  await expect(dialog.getByRole('alert')).toHaveText('must be a number');
  await dialog.getByLabel('Sends per second').fill('500');
  // A colleague sets the other cap while the dialog is open.
  await seawall.api(controlDestination, { params: { name }, body: { maxConcurrency: 20 } });
  await dialog.getByRole('button', { name: 'Save caps' }).click();
  await expect(row).toContainText('500/s, 20 at once');

  await row.getByRole('link', { name: `waiting for ${name}` }).click();
  await expect(page).toHaveURL(/waitingFor=destination&waitingOn=pay/);
  await expect(rows(page).first()).toContainText(workflow);
  await expect(rows(page).first()).toContainText(`Waiting for its turn at ${name}`);
  await page.goBack();

  await seawall.api.post('/recoveries', { action: 'cancel', filter: { workflow } });
  await page.getByRole('button', { name: 'Resume' }).click();
  await dialog.getByRole('button', { name: 'Resume' }).click();
  await expect(row).not.toContainText('Paused');
  expect(await whenAllEnded(seawall.api, workflow)).toMatchObject({ FAILED: 0 });
});
