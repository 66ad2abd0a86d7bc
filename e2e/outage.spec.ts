import { button, dialog, incident, region, rows } from './support/console';
import { expect, post, test } from './support/fixtures';

test('keyed writes that met a 503 are safe to retry, and nothing warns of them', async ({ page, outage }) => {
  const { workflow, ids } = await outage(3);
  await page.goto(`/?workflow=${workflow}`);
  await expect(incident(page, workflow)).toContainText('Safe to retry');
  await expect(rows(page).first()).toContainText('Safe to retry');
  await expect(page.getByText('May have gone through')).toHaveCount(0);

  await page.goto(`/runs/${ids[0]}`);
  await expect(page.getByText('Safe to retry: sending this call again repeats no write')).toBeVisible();
  await expect(page.getByText(/may have gone through/i)).toHaveCount(0);
});

test('plain POSTs are kept out of an outage, and the few in doubt stand out', async ({
  page,
  destination,
  publish,
  startRuns,
}) => {
  const workflow = await publish({ charge: post(destination.on('/charge', 503)) });
  await startRuns(workflow, 80, 'FAILED');
  const doubtful = destination.arrivals.length;

  await page.goto(`/destinations?name=${encodeURIComponent(destination.url)}`);
  await expect(page.getByText('Writes that cannot be repeated are held back unsent')).toBeVisible();
  await expect(page.getByText(`${workflow}/charge`)).toBeVisible();

  await page.goto(`/?workflow=${workflow}`);
  await expect(incident(page, workflow)).toContainText(`${doubtful} may have gone through`);
  await expect(rows(page).first()).toContainText('Not sent, to keep it out of an outage');
  await button(incident(page, workflow), 'Retry').click();
  await expect(region(page, 'Preview')).toContainText(`${80 - doubtful} never sent`);
  await expect(button(dialog(page), `Retry ${80 - doubtful} runs`)).toBeEnabled();
});
