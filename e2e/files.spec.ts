import type { Page } from '@playwright/test';
import writeWorkbook from 'write-excel-file/node';
import { expect, test } from './support/fixtures';

const ECHO = { echo: { type: 'TRANSFORM', config: { value: '{{ input }}' } } };
const inputSchema = {
  properties: {
    amount: { type: 'number' },
    due: { type: 'string', format: 'date' },
    at: { type: 'string', format: 'date-time' },
  },
};

async function openDialog(page: Page, workflow: string) {
  await page.goto(`/workflows/${workflow}`);
  await page.getByRole('button', { name: 'More' }).click();
  await page.getByRole('menuitem', { name: 'Start runs from a file' }).click();
  const dialog = page.getByRole('dialog');
  const choose = (content: string | Buffer, name = 'renewals.csv') =>
    dialog
      .getByLabel('File', { exact: true })
      .setInputFiles({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(content) });
  return { dialog, choose };
}

test('rows that were started do not start again unasked, whatever the key column', async ({
  page,
  publish,
  seawall,
}) => {
  const workflow = await publish(ECHO, { inputSchema });
  const rows = Array.from({ length: 10 }, (_row, index) => `in_${index},c${index}@example.com,200`);
  const file = ['invoice,email,amount', ...rows].join('\n');
  const first = await openDialog(page, workflow);
  const { dialog } = first;
  const keyColumn = dialog.getByLabel('Key column');
  await first.choose(`${file}\nTotal,,2000`);
  await expect(dialog).toContainText('line 12, totals or a note: Total, 2000');
  await expect(dialog.getByRole('row').last()).toContainText('"in_9"');
  await keyColumn.selectOption('invoice');
  await dialog.getByRole('button', { name: 'Start 10 runs' }).click();
  await expect(page).toHaveURL(`/?workflow=${workflow}`);

  const { choose } = await openDialog(page, workflow);
  await choose(file);
  await expect(keyColumn).toHaveValue('invoice');
  await keyColumn.selectOption('email');
  await expect(dialog).toContainText('These rows were started before');
  await expect(dialog.getByRole('button', { name: 'Start runs' })).toBeDisabled();

  await choose(`${file.replaceAll(',200', ',210')}\nin_10,total@example.com,5`);
  await expect(keyColumn).toHaveValue('invoice');
  await keyColumn.selectOption('None');
  await expect(dialog).toContainText('10 of 11 rows would repeat an earlier run');
  await expect(dialog.getByRole('button', { name: 'Start runs' })).toBeDisabled();
  await dialog.getByLabel('Start them again').check();
  await expect(dialog.getByRole('button', { name: 'Start 11 runs' })).toBeEnabled();
  await dialog.getByLabel('Skip them').check();
  await dialog.getByRole('button', { name: 'Start 1 run' }).click();
  await expect(page).toHaveURL(`/?workflow=${workflow}`);
  expect((await seawall.api.get(`/runs?workflow=${workflow}`)).body).toHaveProperty('items.length', 11);
});

test('the dialog asks what a file leaves open, and reads a workbook', async ({ page, publish, seawall }) => {
  const workflow = await publish(ECHO, { inputSchema });
  const { dialog, choose } = await openDialog(page, workflow);
  await choose(Buffer.from('Renewals\nname;amount;due\nZoë;1.234;03/04/2027\nTotal;9;\n', 'latin1'));
  for (const [cause, field, answer] of [
    ['not UTF-8', 'Encoding', 'windows-1252'],
    ['Line 4 (Total, 9) may be totals', 'Rows that look like totals', 'skip'],
    ['could be 1.234 or 1234', 'Decimal mark', 'comma'],
    ['could be 2027-04-03 or 2027-03-04', 'Order of dates', 'day-first'],
  ] as const) {
    await expect(dialog.getByRole('alert')).toContainText(cause);
    await dialog.getByLabel(field).selectOption(answer);
  }
  await expect(dialog.getByRole('row').last()).toHaveText('line 3"Zoë"1234"2027-04-03"');

  const due = { value: new Date('2027-03-04'), type: Date, format: 'mm/dd/yyyy' };
  const sheets = ['January', 'February'].map((sheet) => ({
    sheet,
    data: [
      ['name', 'Amount', 'Due', 'At'],
      [sheet, 19.99, due, due],
    ],
  }));
  await choose(await writeWorkbook(sheets).toBuffer(), 'renewals.xlsx');
  await expect(dialog.getByRole('alert')).toContainText('several sheets');
  await dialog.getByLabel('Sheet').selectOption('February');
  await expect(dialog.getByRole('alert')).toContainText('has no time zone');
  await dialog.getByLabel('Time zone').selectOption('Europe/Berlin');
  await dialog.getByRole('button', { name: 'Start 1 run' }).click();
  await expect(page).toHaveURL(`/?workflow=${workflow}`);
  expect((await seawall.api.get(`/runs?workflow=${workflow}`)).body).toMatchObject({
    items: [
      { input: { name: 'February', amount: 19.99, due: '2027-03-04', at: '2027-03-04T00:00:00+01:00' } },
    ],
  });
});
