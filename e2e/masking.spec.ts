import { expect, test } from './support/fixtures';

test("a run's page masks a fetched token, and shows the files that were sent", async ({
  page,
  publish,
  destination,
}) => {
  const login = { url: destination.on('/login', { json: { access_token: 'LiveToken1' } }), method: 'POST' };
  const upload = {
    url: destination.on('/upload', 400),
    method: 'POST',
    multipart: {
      session: '{{ steps.login.body.access_token }}',
      scan: { filename: 'a.pdf', base64: '//4A' },
    },
  };
  const workflow = await publish({
    login: { type: 'GATEWAY', config: login },
    upload: { type: 'GATEWAY', after: ['login'], config: upload },
  });

  await page.goto(`/workflows/${workflow}`);
  await page.getByRole('button', { name: 'Start a run' }).click();
  await page.getByRole('dialog').locator('[type=submit]').click();
  const [arrival] = await destination.waitFor('/upload');
  expect(arrival?.body).toContain('LiveToken1');

  const body = page.getByRole('group', { name: 'Request body' });
  await expect(page.getByText('answered 400').first()).toBeVisible();
  await expect(body).toContainText('[sensitive:access_token]');
  await expect(body).toContainText('//4A');
  await expect(page.locator('body')).not.toContainText('LiveToken1');
});
