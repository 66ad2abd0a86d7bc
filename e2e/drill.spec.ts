import { button, typeJson } from './support/console';
import { expect, test } from './support/fixtures';

test('a drill shows where each fault stops a run, and sends nothing', async ({
  page,
  publish,
  destination,
}) => {
  const post = { url: `${destination.url}/x`, method: 'POST' };
  const name = await publish({
    charge: { type: 'GATEWAY', config: { ...post, idempotent: true, acceptStatus: [402] }, undo: post },
    receipt: { type: 'GATEWAY', after: ['charge'], when: 'steps.charge.status != 402', config: post },
    gift: { type: 'GATEWAY', after: ['receipt'], when: 'input.vip', config: post },
    survey: { type: 'GATEWAY', after: ['receipt'], when: '!input.vip', config: post },
  });
  await page.goto(`/workflows/${name}/drill`);

  const row = (table: string) =>
    page.getByRole('table', { name: table }).getByRole('row', { name: /^receipt/ });
  await expect(row('Writes')).toContainText('a person must check');
  const keyed = page.getByRole('table', { name: 'Faults' }).getByRole('row', { name: /^charge/ });
  await expect(keyed.getByRole('cell').nth(1)).toContainText('Stops after 4 sends, 7s');
  await expect(row('Faults').getByRole('cell').nth(1)).toContainText(/May have gone through.*after 1 send/);
  await expect(row('Faults').getByRole('cell').last()).toContainText(/May have gone through.*Wrote charge/);
  const survey = page.getByRole('table', { name: 'Faults' }).getByRole('row', { name: /^survey/ });
  await expect(survey).toContainText('If input.vip is false');
  await expect(survey).not.toContainText('gift');
  await expect(page.getByRole('list', { name: 'Warnings' })).toBeHidden();

  async function drillWithStatus(status: string) {
    await button(page, 'Edit data').click();
    await typeJson(page, 'Input and outputs', `{"outputs": {"charge": {"status": ${status}}}}`);
    await button(page, 'Run the drill').click();
  }
  await drillWithStatus('500');
  await expect(page.getByRole('main').getByRole('alert')).toContainText('outputs.charge.status: must be');
  await drillWithStatus('402.0');
  await expect(row('Faults')).toContainText('After a 200');
  expect(destination.arrivals).toEqual([]);
});
