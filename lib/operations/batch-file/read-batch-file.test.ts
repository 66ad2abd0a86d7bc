import { expect, test } from 'vitest';
import { readBatchFile } from './read-batch-file';

const inputSchema = {
  $defs: { money: { type: 'number' } },
  properties: {
    customerId: { type: 'integer' },
    amount: { $ref: '#/$defs/money' },
    active: { anyOf: [{ type: 'boolean' }, { type: 'null' }] },
    tags: { type: 'array' },
  },
};
const read = (text, options = { inputSchema }) => readBatchFile(Buffer.from(text), options);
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
  ['User ID\nauth0|1\nauth0|2', { inputSchema: { properties: { userId: {} } } }, ['auth0|1', 'auth0|2']],
  ['userId\na;b\nc', { keyColumn: 'userId' }, ['a;b', 'c']],
  ['userId\na;\nb;', { keyColumn: 'userId' }, ['a', 'b']],
  ['sep=,\nuserId\nauth0|1', {}, ['auth0|1']],
])('reads %j as one column', async (text, options, ids) => {
  expect(await inputsOf(text, options)).toEqual(ids.map((userId) => ({ userId })));
});

test.each([
  ['amount,x\n"1,234",a', 'could be thousands or a fraction'],
  ['amount;x\n1.234;a', 'could be thousands or a fraction'],
  ['amount,x\n$12,a', 'not a plain number'],
  ['customerId,x\n9.0072E+15,a', 'rounded by a spreadsheet'],
  ['active,x\nmaybe,a', 'not true or false'],
])('does not guess at %j', async (text, message) => {
  expect((await read(text)).rows).toMatchObject([
    { place: 'line 2', issues: [{ message: expect.stringContaining(message) }] },
  ]);
});

test.each([
  ['Renewals\nid;amount\n1;2', 'no title or note above it'],
  ['Renewals,,\nid,amount,x\n1,2,3', 'Line 2 has a value in column 2, which line 1 does not name'],
  ['Tags\nid;amount\n1;2', 'no title or note above it'],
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
  ['1,19.99\n2,5', 'Line 1 looks like data'],
  ['a,b\n1,2\n3', 'Line 3 has 1 of the 2 cells'],
  ['a,b\n1,2\na,b\n3,4', 'Line 3 repeats the names'],
  ['amount,Amount\n1,2', 'names the column "amount" twice'],
  ['a,b\n1,2\n"3,4\n5,6', 'The row after line 2 has a quote'],
  [Buffer.from('name\nZoë', 'latin1'), 'not UTF-8'],
  [Buffer.from('name\nZoe', 'utf16le'), 'not UTF-8'],
  ['a,b\n', 'no rows'],
  ['id,name,sum\na,b,2\nc,d,3\nTotal,,5', 'Line 4 looks like a row of totals'],
  ['id,sum\n,EUR\na,2', 'Line 2 looks like a row of units'],
  ['// exported\n[{}]', 'begins with a comment'],
  ['{"a":1}\n{"a":}', '(line 2, column 6)'],
  ['{"rows":[{"a":1},{"a":2}]}', 'may be an input or a wrapper'],
  [`a\n${'x\n'.repeat(1_000_000)}`, 'limit of 10,000 rows'],
  ['{}\n'.repeat(10_001), 'limit of 10,000 rows'],
  [`a\n${','.repeat(5_000_000)}`, 'limit of 1 MiB'],
])('refuses file %#, naming the cause', (text, message) => expect(read(text)).rejects.toThrow(message));
