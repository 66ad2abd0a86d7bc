import { expect, test } from './support/fixtures';

test('a decimal typed into the form is sent and shown with its digits', async ({
  page,
  publish,
  destination,
}) => {
  const config = { url: destination.on('/pay', 200), method: 'POST', body: '{{ input }}' };
  const properties = { price: { type: 'number' }, rate: { type: 'number' } };
  const workflow = await publish({ pay: { type: 'GATEWAY', config } }, { inputSchema: { properties } });

  await page.goto(`/workflows/${workflow}`);
  await page.getByRole('button', { name: 'Start a run' }).click();
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('price').fill('10.50');
  await dialog.getByLabel('rate').fill('1.123456789012345678');
  await dialog.locator('[type=submit]').click();

  const [arrival] = await destination.waitFor('/pay');
  expect(arrival?.body).toBe('{"price":10.50,"rate":1.123456789012345678}');
  await page.getByRole('tab', { name: 'Input' }).click();
  await expect(page.getByRole('group', { name: 'Input' })).toHaveText(
    'price: 10.50rate: 1.123456789012345678',
  );
});
