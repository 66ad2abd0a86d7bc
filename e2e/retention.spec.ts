import { expect, test } from './support/fixtures';

test('an admin is warned before shortening the retention, and the change is on record', async ({ page }) => {
  await page.goto('/settings/retention');
  await expect(page.getByText('Kept for 30 days')).toBeVisible();
  await page.getByRole('button', { name: 'Change retention' }).click();

  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Days').fill('a week');
  await expect(dialog).toContainText('must be a number of days');
  await dialog.getByLabel('Days').fill('7');
  await dialog.getByLabel('Reason').fill('The disk is small');
  await expect(dialog).toContainText('No closed run is that old yet');
  await dialog.getByRole('button', { name: 'Keep runs for 7 days' }).click();
  await expect(page.getByText('Kept for 7 days')).toBeVisible();

  await page.getByRole('button', { name: 'Change retention' }).click();
  await expect(dialog.getByRole('button', { name: 'Keep runs for 7 days' })).toBeDisabled();

  await page.goto('/audit');
  await expect(page.getByRole('row').filter({ hasText: 'retention.set' })).toContainText('The disk is small');
});
