import { strToU8, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import writeWorkbook from 'write-excel-file/node';
import { readTableFile } from './read-table-file';

const schema = {
  properties: { id: { type: 'string' }, amount: { type: 'number' }, due: { type: 'string', format: 'date' } },
};
const read = (bytes, options = {}) =>
  readTableFile(bytes, { schema, maxRows: 10_000, pace: () => undefined, ...options });
const inputsOf = async (...args) => (await read(...args)).rows.map(({ input }) => input);
const date = (text) => ({ value: new Date(text), type: Date, format: 'dd/mm/yyyy' });

/** A workbook whose one column holds these cells, each as its attributes and its XML. No writer makes them all. */
function workbookOf(name, cells, { properties = '' } = {}) {
  const rows = [['t="inlineStr"', `<is><t>${name}</t></is>`], ...cells].map(
    ([attributes, xml], index) => `<row r="${index + 1}"><c r="A${index + 1}" ${attributes}>${xml}</c></row>`,
  );
  const type = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet';
  const parts = {
    'xl/workbook.xml': `<workbook><workbookPr ${properties}/><sheets><sheet name="Data" sheetId="1" r:id="one"/><sheet name="Chart" sheetId="2" r:id="chart"/></sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships><Relationship Id="one" Type="${type}" Target="worksheets/sheet1.xml"/></Relationships>`,
    'xl/styles.xml': `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts>
      <cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs></styleSheet>`,
    'xl/worksheets/sheet1.xml': `<worksheet><sheetData>${rows.join('')}</sheetData></worksheet>`,
  };
  return zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)])));
}

test('a workbook gives the same rows as a clean CSV file', async () => {
  const data = [
    ['Renewals for January'],
    [],
    [null, 'ID', 'Amount', 'Due', 'note'],
    [null, 447912345678, 1.234, date('2027-03-04'), 'two\nlines'],
    [null, '007', '19,99', '31 Jan 2027', true],
    [null, 'Total', 21.224],
  ];
  const sheets = [
    { sheet: 'Notes', data: [['Ask Ann'], ['before sending']] },
    { sheet: 'Data', data },
  ];
  const table = await read(await writeWorkbook(sheets).toBuffer(), { totals: 'skip' });
  const clean = 'id,amount,due,note\n447912345678,1.234,2027-03-04,"two\nlines"\n007,19.99,2027-01-31,TRUE';
  expect(table.rows.map(({ input }) => input)).toEqual(await inputsOf(Buffer.from(clean)));
  expect(table).toMatchObject({
    format: 'xlsx',
    sheet: 'Data',
    sheets: ['Notes', 'Data'],
    leftOut: [{ place: 'row 1' }, { place: 'row 6' }],
  });
});

test('among several sheets that fit, the caller chooses', async () => {
  const sheets = ['January', 'February'].map((sheet) => ({ sheet, data: [['id'], [sheet]] }));
  const bytes = await writeWorkbook(sheets).toBuffer();
  await expect(read(bytes)).rejects.toMatchObject({
    issues: [{ path: 'sheet', choices: ['January', 'February'] }],
  });
  expect(await inputsOf(bytes, { sheet: 'February' })).toEqual([{ id: 'February' }]);
});

test('without a schema, a sheet of notes is passed over', async () => {
  const notes = { sheet: 'Read me', data: [['Exported from billing'], ['Exported on 4 January']] };
  const bytes = await writeWorkbook([notes, { sheet: 'Data', data: [['id'], [7]] }]).toBuffer();
  expect(await inputsOf(bytes, { schema: undefined })).toEqual([{ id: '7' }]);
});

test('a cell is what the sheet shows, or has an issue', async () => {
  const cases = [
    ['', '<v>19.989999999999998</v>', '19.99'],
    ['', '<f>0.1+0.2</f><v>0.30000000000000004</v>', '0.3'],
    ['', '<v>1E-7</v>', '0.0000001'],
    ['', '<v>1.123456789012345678</v>', '1.123456789012345678'],
    ['', '<v>123456789012345</v>', '123456789012345'],
    ['', '<v>9007199254740993</v>', '9007199254740993'],
    ['s="2"', '<v>1234</v>', '01234'],
    ['s="1"', '<v>44956</v>', '2027-01-31'],
    ['s="1"', '<v>44956.395833333328</v>', '2027-01-31T09:30:00'],
    ['', '<v>4111111111111111</v>', '4111111111111111'],
    ['', '<v>9007199254740992</v>', /rounded by a spreadsheet/],
    ['', '<v>4111111111111110</v>', /rounded by a spreadsheet/],
    ['', '<v>1.23456789012345E+18</v>', /rounded by a spreadsheet/],
    ['t="e"', '<f>VLOOKUP(1,B:B,1)</f><v>#N/A</v>', /"#N\/A" is a spreadsheet's error/],
    ['', '<f>1+1</f><v></v>', /#UNCALCULATED!/],
  ];
  const { rows } = await read(workbookOf('id', cases, { properties: 'date1904="true"' }));
  expect(rows.map(({ input, issues }) => input.id ?? issues[0].message)).toEqual(
    cases.map(([, , shown]) => (shown instanceof RegExp ? expect.stringMatching(shown) : shown)),
  );
});

test('a workbook that is damaged or past a limit is refused', async () => {
  const bytes = Buffer.from(
    workbookOf(
      'id',
      Array.from({ length: 15_000 }, (_cell, index) => ['', `<v>${index ** 3}</v>`]),
    ),
  );
  await expect(read(bytes)).rejects.toThrow('limit of 10,000 rows');
  await expect(read(bytes.subarray(0, 200))).rejects.toThrow('damaged');
  // The unpacked size of the last entry, in the zip's directory.
  bytes.writeUInt32LE(65 * 2 ** 20, bytes.lastIndexOf('PK\x01\x02') + 24);
  await expect(read(bytes)).rejects.toMatchObject({
    status: 413,
    message: expect.stringContaining('64 MiB'),
  });
});
