import { describe, expect, test } from 'vitest';
import { readTableFile } from './read-table-file';

const schema = {
  $defs: { money: { type: 'number' } },
  properties: {
    customerId: { type: 'integer' },
    amount: { $ref: '#/$defs/money' },
    active: { anyOf: [{ type: 'boolean' }, { type: 'null' }] },
    tags: { type: 'array' },
    plan: { enum: ['Café', 'pro', 'mb', 'MB'] },
    tier: { anyOf: [{ enum: ['pro'] }, { type: 'string' }] },
    due: { type: 'string', format: 'date' },
    at: { type: 'string', format: 'date-time' },
  },
};
const read = (text, options = { schema }) =>
  readTableFile(Buffer.from(text), { ...options, maxRows: 10_000, pace: () => undefined });
const inputsOf = async (...args) => (await read(...args)).rows.map(({ input }) => input);

const expected = [
  { customerId: 9007199254740993n, zip: '01234', amount: 19.99, active: true },
  { customerId: 2, zip: 'Zoë, "Z"', amount: -5, active: null },
];

test.each([
  'customerId,zip,amount,active\n9007199254740993,01234,19.99,true\n2,"Zoë, ""Z""",-5,\n',
  '\uFEFF\r\nCustomer ID, zip, Amount, active,,\r\n9007199254740993, 01234, 19.99, TRUE,,\r\n,,,,,\r\n2, "Zoë, ""Z""", -5,,,',
  'customerId;zip;amount;active\r9007199254740993;01234;19,99;yes\r2;Zoë, "Z";-5;',
  'sep=|\ncustomerId|zip|amount|active\n9007199254740993|01234|19.99|1\n2|Zoë, "Z"|-5|',
  'customerId\tzip\tamount\tactive\n9007199254740993\t01234\t19.99\ttrue\n2\tZoë, "Z"\t-5\t\n',
  '[{"customerId":9007199254740993,"zip":"01234","amount":19.99,"active":true},\n{"customerId":2,"zip":"Zoë, \\"Z\\"","amount":-5,"active":null}]',
  '{"customerId":9007199254740993,"zip":"01234","amount":19.99,"active":true}\r\n\r\n{"customerId":2,"zip":"Zoë, \\"Z\\"","amount":-5,"active":null}',
])('reads form %# the same', async (text) => expect(await inputsOf(text)).toEqual(expected));

test('cells stay text without a schema', async () => {
  expect(await inputsOf('id,__proto__,note\n007,true,\n', {})).toEqual([
    { id: '007', ['__proto__']: 'true', note: '' },
  ]);
});

test('an empty cell that cannot be text is left out, and a list is JSON', async () => {
  expect(await inputsOf('amount,tags\n,"[1,2]"')).toEqual([{ tags: [1, 2] }]);
});

test.each([
  'id,amount,note\na,1,x,\nb,234,y,',
  'id,amount,note,\na,1,x,\nb,234,y,',
  'id,amount,note,\na,1,x\nb,234,y',
])('delimiters that end the rows of %j do no harm', async (text) => {
  expect(await inputsOf(text)).toMatchObject([{ amount: 1 }, { amount: 234, note: 'y' }]);
});

test.each([
  ['User ID\nauth0|1\nauth0|2', { schema: { properties: { userId: {} } } }, ['auth0|1', 'auth0|2']],
  ['userId\na;b\nc', { keyColumn: 'userId' }, ['a;b', 'c']],
  ['userId\na;\nb;', { keyColumn: 'userId' }, ['a', 'b']],
  ['sep=,\nuserId\nauth0|1', {}, ['auth0|1']],
])('reads %j as one column', async (text, options, ids) => {
  expect(await inputsOf(text, options)).toEqual(ids.map((userId) => ({ userId })));
});

test.each([
  ['amount,x\n"12,34.5",a', 'not a plain number'],
  ['id,x\n4.47912E+11,a', 'rounded by a spreadsheet'],
  ['id;x\n4,47912E+11;a', 'rounded by a spreadsheet'],
  ['id,x\n#N/A,a', "spreadsheet's error"],
  ['id,x\n#BEZUG!,a', "spreadsheet's error"],
  ['id,x\n#####,a', "spreadsheet's error"],
  ['due,x\n30.02.2027,a', 'not a date'],
  ['due,x\n31/01/27,a', 'four-digit year'],
  ['due,x\n46418,a', 'serial number'],
  ['due,x\n2027-01-31 09:30,a', 'not a date'],
  ['customerId,x\n$12,a', 'not a plain number'],
  ['amount,x\n5€20,a', 'not a plain number'],
  ['amount,x\n12k,a', 'not a plain number'],
  ['customerId,x\n9.0072E+15,a', 'rounded by a spreadsheet'],
  ['active,x\nmaybe,a', 'not true or false'],
])('does not guess at %j', async (text, message) => {
  expect((await read(text)).rows).toMatchObject([
    { place: 'line 2', issues: [{ message: expect.stringContaining(message) }] },
  ]);
});

test.each([
  ['Renewals,,\nid,sum,x\n1,2,3', 'Line 2 has a value in column 2, which line 1 does not name'],
  ['userId\nauth0|1\nauth0|2', 'If the file has one column, add "sep=," as its first line'],
  ['amount\n19,99', 'add "sep=;"'],
  ['id,amount,note\nin_1,1,234.50,\nin_2,5,', 'Line 2 has 4 cells, and line 1 names 3'],
  ['id,name,note\n1,Ann,\n2,Doe, John,', 'Line 3 has 4 cells'],
  ['id,name,note\n1,Ann,,\n2,Doe, John,,', 'Line 3 has 5 cells'],
  ['id,amount,note\nin_1,1,234.50,', 'Line 2 has 4 cells'],
  ['id,amount,note,ref\nin_1,1,234.50,,\nin_2,5,,', 'Line 2 has 5 cells'],
  ['id,amount,note,\nin_1,1,234.50,\nin_2,5,', 'Line 2 has 4 cells, and line 1 names 3'],
  ['id,amount,note,\nin_1,1,234.50,', 'Line 2 has 4 cells'],
  ['id,amount,note,ref\nin_1,19,99,,\nin_2,5,,', 'Line 2 has 5 cells'],
  ['id,name,note,ref\n2,Ann,,\n1,Doe, John,,', 'Line 3 has 5 cells'],
  ['a,b\n1,2\n3', 'Line 3 has 1 of the 2 cells'],
  ['a,b\n1,2\na,b\n3,4', 'Line 3 repeats the names'],
  ['amount,Amount\n1,2', 'names the column "amount" twice'],
  ['a,b\n1,2\n"3,4\n5,6', 'The row after line 2 has a quote'],
  [Buffer.from('name\nZoë', 'latin1'), 'not UTF-8'],
  [Buffer.from('name\nZoe', 'utf16le'), 'not UTF-8'],
  [Buffer.from('d0cf11e0a1b11ae1', 'hex'), 'is an .xls workbook'],
  ['a,b\n', 'no rows'],
  ['// exported\n[{}]', 'begins with a comment'],
  ['{"a":1}\n{"a":}', '(line 2, column 6)'],
  ['{"rows":[{"a":1},{"a":2}]}', 'may be an input or a wrapper'],
  [`a\n${'x\n'.repeat(1_000_000)}`, 'limit of 10,000 rows'],
  ['{}\n'.repeat(10_001), 'limit of 10,000 rows'],
  [`a\n${','.repeat(5_000_000)}`, 'limit of 1 MiB'],
])('refuses file %#, naming the cause', (text, message) => expect(read(text)).rejects.toThrow(message));

const columnOf = async (name, cells, options = {}) => {
  const text = [`${name},x`, ...cells.map((cell) => `"${cell}",a`)].join('\n');
  return (await inputsOf(text, { schema, ...options })).map((input) => String(input[name]));
};

test.each([
  [['1,234.50', '1.234,50', '1 234,50', "1'234.50", '１２３４.５０'], '1234.50'],
  [['$1,234.50', '1.234,50 €', '£ 1234.50'], '1234.50'],
  [['-5.25', '−5.25', '(5.25)', '5.25-', '-$5.25', '$-5.25', '($5.25)'], '-5.25'],
  [['1,234,567', '1.234.567', '12,34,567'], '1234567'],
])('%j are all the number %s', async (cells, number) => {
  for (const cell of cells) expect(await columnOf('amount', [cell])).toEqual([number]);
});

test('a currency sign is dropped only if the whole column has the same', async () => {
  expect(await columnOf('amount', ['$5', '', '$7'])).toEqual(['5', 'undefined', '7']);
  for (const other of ['€7', '7']) {
    const { rows } = await read(`amount\n$5\n${other}`);
    expect(rows[0].issues).toMatchObject([{ message: expect.stringContaining('without unit or currency') }]);
  }
});

test('a cell becomes the one value of an enum that it spells in another way', async () => {
  const cells = ['PRO', 'ｐｒｏ', 'cafe\u0301', 'MB', 'Mb', 'pro.'];
  expect(await columnOf('plan', cells)).toEqual(['pro', 'pro', 'Café', 'MB', 'Mb', 'pro.']);
  expect(await columnOf('tier', ['PRO'])).toEqual(['PRO']);
});

test('a date in any unambiguous spelling is the same day', async () => {
  const spellings = [
    '2027-01-31',
    '2027/01/31',
    '31.01.2027',
    '1/31/2027',
    '31 Jan 2027',
    '31-JAN-2027',
    'January 31, 2027',
    '2027-01-31 00:00:00',
  ];
  expect(await columnOf('due', spellings)).toEqual(spellings.map(() => '2027-01-31'));
});

test('a cell that could be read in two ways follows its column', async () => {
  expect(await columnOf('due', ['03/04/2027', '31/01/2027'])).toEqual(['2027-04-03', '2027-01-31']);
  expect(await columnOf('due', ['03/04/2027', '01/31/2027'])).toEqual(['2027-03-04', '2027-01-31']);
  expect(await columnOf('amount', ['1,234', '19.99'])).toEqual(['1234', '19.99']);
  expect(await columnOf('amount', ['1,234', '19,99'])).toEqual(['1.234', '19.99']);
  expect(await columnOf('amount', ['1.234'])).toEqual(['1.234']);
});

test.each([
  [
    'due\n03/04/2027',
    'could be 2027-04-03 or 2027-03-04',
    { dateOrder: 'month-first' },
    { due: '2027-03-04' },
  ],
  ['due\n03/04/2027\n13/04/2027\n04/13/2027', 'line 2', { dateOrder: 'day-first' }, { due: '2027-04-03' }],
  ['amount,x\n"1,234",a', 'could be 1234 or 1.234', { decimal: 'point' }, { amount: 1234 }],
  ['amount;x\n1.234;a', 'could be 1.234 or 1234', { decimal: 'comma' }, { amount: 1234 }],
  ['amount\tx\n1.234\ta\n19,99\tb', 'decimal mark', { decimal: 'comma' }, { amount: 1234 }],
  [Buffer.from('name\nZo\xeb \x80', 'latin1'), 'not UTF-8', { encoding: 'windows-1252' }, { name: 'Zoë €' }],
  ['at\n2027-01-31 09:30', 'has no time zone', { timeZone: 'UTC' }, { at: '2027-01-31T09:30:00Z' }],
  ['Renewals\nid;sum\n1;2', 'line 1 is a title', { headerLine: 2 }, { id: '1', sum: '2' }],
  ['1,19.99\n2,5', 'looks like data', { headerLine: 1 }, { 1: '2' }],
  ['cus_1,2000\ncus_2,5', 'looks like data', { headerLine: 1 }, { 2000: '5' }],
  ['id,sum\n,EUR\na,2', 'Line 2 (EUR) may be totals, units', { totals: 'skip' }, { id: 'a' }],
])('ambiguous file %# names the cause, and its option settles it', async (text, cause, answer, input) => {
  const [[path, value]] = Object.entries(answer);
  await expect(read(text)).rejects.toMatchObject({
    message: expect.stringContaining(cause),
    issues: [{ path, choices: expect.arrayContaining([String(value)]) }],
  });
  expect((await inputsOf(text, { schema, ...answer }))[0]).toMatchObject(input);
});

test('a time takes the offset that its zone has on that day, unless it has its own', async () => {
  const text =
    'at\n1/31/2027 12:30 AM\n31 Jul 2027 9:30:15.5\n2027-01-31\n2027-01-31T09:30:00.123456789Z\n2027-03-14 02:30\n2027-11-07 01:30';
  const { rows } = await read(text, { schema, timeZone: 'America/New_York' });
  expect(rows.map(({ input, issues }) => input.at ?? issues[0].message)).toEqual([
    '2027-01-31T00:30:00-05:00',
    '2027-07-31T09:30:15.5-04:00',
    '2027-01-31T00:00:00-05:00',
    '2027-01-31T09:30:00.123456789Z',
    expect.stringContaining('skip 2027-03-14T02:30'),
    expect.stringContaining('repeat 2027-11-07T01:30'),
  ]);
});

test('a byte order mark names the encoding, whatever the caller says', async () => {
  const littleEndian = Buffer.from('\uFEFFname\tamount\r\nZoë\t5\r\n', 'utf16le');
  for (const bytes of [littleEndian, Buffer.from(littleEndian).swap16()]) {
    expect(await inputsOf(bytes, { schema, encoding: 'windows-1252' })).toEqual([{ name: 'Zoë', amount: 5 }]);
  }
  await expect(read('a\n1', { encoding: 'klingon' })).rejects.toThrow('"klingon" is not a known encoding');
});

test.each([
  'Renewals\n\ncustomerId,amount\n7,5',
  'Renewals,\nExported 4 January, by Ann\ncustomerId,amount\n7,5',
  'Amount, in euros, by customer\nCustomer ID;all\nCustomer ID;Amount\n7;5',
])('what stands above a header that matches the schema is left out of %j', async (text) => {
  const { rows, leftOut } = await read(text);
  expect(rows.map(({ input }) => input)).toEqual([{ customerId: 7, amount: 5 }]);
  expect(leftOut[0]).toMatchObject({ place: 'line 1', reason: 'title' });
});

test("a cell that happens to be a field's name does not make its row the header", async () => {
  expect(await inputsOf('id,kind\na,other\nb,amount\nc,other')).toHaveLength(3);
});

test('line breaks in a cell stay as they are, and lines keep their numbers', async () => {
  expect((await read('id,note\r\na,"1\r\n2\r3\n4"\r\nb,x\r\n')).rows).toMatchObject([
    { place: 'line 2', input: { note: '1\r\n2\r3\n4' } },
    { place: 'line 6' },
  ]);
});

test('a year names a column, and text that only resembles a spoiled id is text', async () => {
  expect(await inputsOf('name,2026\n#1042,12E45', {})).toEqual([{ name: '#1042', 2026: '12E45' }]);
  expect(await inputsOf('amount,1\n5,#FFF')).toEqual([{ amount: 5, 1: '#FFF' }]);
});

describe('totals', () => {
  const HEADER = 'id,name,amount,currency\n';
  const DATA = 'a,Ann,"1,200.00",EUR\nb,Bo,800,EUR\n';

  test.each(['Total,,2000,EUR', ',,2000,', 'Grand total:,,"2,000.00",', 'Summe,,€2000'])(
    '%j is surely not data, with or without a schema',
    async (last) => {
      for (const options of [{ schema }, {}]) {
        expect(await read(HEADER + DATA + last, options)).toMatchObject({
          rows: [{}, {}],
          leftOut: [{ place: 'line 4', reason: 'totals' }],
        });
      }
    },
  );

  test('each section may have its own', async () => {
    const text = `${HEADER}${DATA}Subtotal,,2000,\nc,Cy,1,EUR\nd,Di,2,EUR\nSubtotal,,3,\nTotal,,2003,`;
    expect((await inputsOf(text)).map(({ id }) => id)).toEqual(['a', 'b', 'c', 'd']);
  });

  test.each([
    `${DATA}Total,,1999,EUR`,
    `${DATA},,2,`,
    `${DATA}Total,All,2000.01,EUR`,
    `${DATA}Total,All,2000,EUR`,
    `${DATA}Celkem,,2000,EUR`,
    `${DATA}Exported by Ann,,,`,
    `Total,,1999,EUR\n${DATA}`,
    `${DATA}${DATA}${DATA}All,All,6000,EUR`,
  ])('only the caller can tell in %j', async (rows) => {
    await expect(read(HEADER + rows)).rejects.toMatchObject({ issues: [{ path: 'totals' }] });
    const kept = await read(HEADER + rows, { schema, totals: 'keep' });
    const skipped = await read(HEADER + rows, { schema, totals: 'skip' });
    expect([kept.leftOut.length, skipped.leftOut.length]).toEqual([0, 1]);
    expect(kept.rows).toHaveLength(skipped.rows.length + 1);
  });

  test('a footer may have several lines', async () => {
    for (const footer of [',,1200,EUR\n,,800,USD', 'Celkem,,2000,EUR\nExported by Ann\nPage 1']) {
      expect(await inputsOf(HEADER + DATA + footer, { schema, totals: 'skip' })).toHaveLength(2);
    }
  });

  test('keeping a customer named Total does not keep the totals', async () => {
    const text = `${HEADER}${DATA}Total,,5,EUR\nTotal,,2005,EUR`;
    await expect(read(text)).rejects.toThrow('Line 4 (Total, 5, EUR) may be');
    expect(await read(text, { schema, totals: 'keep' })).toMatchObject({
      rows: [{}, {}, { input: { id: 'Total', amount: 5 } }],
      leftOut: [{ place: 'line 5' }],
    });
  });

  test.each([
    'name,email,seats,amount\nAnn,a@example.com,1,50\nBo,b@example.com,1,50\nTotal,,2,50',
    'name,email,city,amount\nAnn,a@example.com,Oslo,50\nBo,b@example.com,Rome,50\nTotal,t@example.com,,100',
    'note,memo,id,amount\nx,y,1,10\nx,y,2,20\n,,3,70',
    'note,amount\nx,10\n,5\n,15',
  ])('a sum by chance does not cost %j its last customer', async (text) => {
    await expect(read(text)).rejects.toMatchObject({ issues: [{ path: 'totals' }] });
    expect(await inputsOf(text, { schema, totals: 'keep' })).toHaveLength(3);
  });

  test.each([
    'note,amount\n,10\n,20\n,30',
    'name,amount\nAnn,5\nTotal,70\nBo,8',
    'name,amount\nAnn,5\nBo,8\nTotal,70',
    'name,email,amount\nAnn,,5\nBo,b@example.com,8\nTotal,,70',
    'id,amount\n1,10\n2,20\n3,30',
    'id,amount,note\n1,10,x\n4,20,y\n9,35,',
    'note,id,amount\nx,1,5\ny,4,6\n,9,7',
  ])('every row of %j is data', async (text) => expect(await inputsOf(text)).toHaveLength(3));
});
