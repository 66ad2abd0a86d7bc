import { button, dialog, region, typeJson, visit } from './support/console';
import { expect, post, test } from './support/fixtures';

test('the signal dialog names the fields, and a payload that lacks one is refused', async ({
  page,
  destination,
  publish,
  startRuns,
}) => {
  const schema = {
    type: 'object',
    required: ['approved'],
    properties: { approved: { type: 'boolean', description: 'Pay the refund?' }, note: { type: 'string' } },
  };
  const refund = { after: ['approval'], when: 'steps.approval.approved' };
  const workflow = await publish({
    approval: { type: 'WAIT', config: { signal: 'decide', schema } },
    refund: post(destination.on('/refund', 200), { body: '{{ steps.approval.amount }}' }, refund),
  });
  const [id] = await startRuns(workflow, 1, 'RUNNING');
  await visit(page, `/runs/${id}`);
  await button(page, 'Send signal').click();
  await expect(dialog(page).getByRole('list', { name: 'Fields' }).getByRole('listitem')).toHaveText([
    /approved.*Required.*true or false · Pay the refund\?/,
    /note.*string/,
    /amount.*Read by a later step/,
  ]);
  const send = button(dialog(page), 'Send');
  await expect(dialog(page).getByRole('textbox', { name: 'Payload' })).toContainText('"approved": null');
  await expect(send).toBeDisabled();
  await typeJson(page, 'Payload', '{"aproved": true}');
  await send.click();
  await expect(dialog(page).getByRole('alert')).toContainText('approved: is required');
  await typeJson(page, 'Payload', '{"approved": true}');
  await send.click();
  await expect(dialog(page).getByRole('alert')).toContainText('amount: is required, because the step refund');
  await typeJson(page, 'Payload', '{"approved": true, "amount": 1999}');
  await send.click();
  expect((await destination.waitFor('/refund'))[0]?.body).toBe('1999');
});

test("a signal that waits unread shows on the run's page", async ({
  page,
  seawall,
  destination,
  publish,
  startRuns,
}) => {
  const workflow = await publish({
    ask: post(destination.on('/ask', 400)),
    approval: { type: 'WAIT', after: ['ask'], config: { signal: 'decide' } },
  });
  const [id] = await startRuns(workflow, 1, 'FAILED');
  await seawall.api.post(`/runs/${id}/signals/decide`, { approved: true });
  await visit(page, `/runs/${id}`);
  await expect(region(page, 'Unused signals')).toContainText('The signal decide waits unread');
  await expect(region(page, 'Unused signals')).toContainText('{"approved":true}');
  await page.getByRole('tab', { name: /History/ }).click();
  await expect(page.getByRole('tabpanel')).toContainText('Unread');
});
