import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '@/lib/db/package-path';
import { removeClosedRuns, SWEEP_START } from '@/lib/features/retention/queries';
import { eventually } from '@/lib/testing/eventually';
import { forThisFile } from '@/lib/testing/for-this-file';
import { startTestApp } from '@/lib/testing/test-app';
import { forgetFingerprints } from './queries';

const app = forThisFile(startTestApp);

async function publish(name, rest = {}) {
  const vertices = { echo: { type: 'TRANSFORM', config: { value: '{{ input }}' } } };
  const { status, text, body } = await app.api.post('/workflows', { name, vertices, ...rest });
  expect(status, text).toBe(201);
  return body.version;
}
const runsOf = async (workflow) => (await app.api.get(`/runs?workflow=${workflow}`)).body.items.reverse();
const keysOf = async (workflow) => (await runsOf(workflow)).map(({ key }) => key);

const inputSchema = { required: ['amount'], properties: { amount: { type: 'number', minimum: 0 } } };
const start = (query, text) => app.api.post(`/runs/file?workflow=${query}`, text);
const preview = async (query, text) =>
  (await app.api.post(`/runs/file/preview?workflow=${query}`, text)).body;

test('a preview starts nothing, and Start twice starts once', async () => {
  await publish('filed', { inputSchema });
  const text = 'id,amount\n007,19.99\n007,19.99\n';
  expect(await preview('filed', text)).toMatchObject({
    total: 2,
    known: 0,
    invalid: 0,
    sample: [{ input: { id: '007', amount: 19.99 } }, {}],
  });
  expect(await runsOf('filed')).toEqual([]);

  const [first, second] = await Promise.all([start('filed', text), start('filed', text)]);
  expect(first.body.ids).toEqual(second.body.ids);
  expect([first.body.started, second.body.started].sort()).toEqual([0, 2]);
  expect(await preview('filed', '\uFEFFamount;id\r\n19,99;007\r\n19,99;007')).toMatchObject({ known: 2 });
  expect((await start('filed&repeat=march', text)).body.started).toBe(2);
  await eventually(async () => (await app.api.get('/runs/counts?workflow=filed')).body.SUCCEEDED).toBe(4);
});

test('a key column holds across files', async () => {
  await publish('keyed');
  await start('keyed&keyColumn=id', 'id\n1\n2');
  expect((await start('keyed&keyColumn=id', '[{"id":2},{"id":3}]')).body).toMatchObject({
    started: 1,
    known: 1,
  });
  expect(await keysOf('keyed')).toEqual(['1', '2', '3']);
});

/** Publishes a version with these fields and makes it live. */
async function goLive(name, properties) {
  const version = await publish(name, { inputSchema: { properties } });
  if (version === 1) return;
  await app.api.post(`/workflows/${name}/deployments`, { version, stages: [100] });
  await eventually(async () => (await app.api.get(`/workflows/${name}`)).body.liveVersion).toBe(version);
}
const TYPED = { id: { type: 'integer' }, amount: { type: 'number' } };

test.each([
  ['typing', '', {}, TYPED],
  ['untyping', '', TYPED, {}],
  ['renaming', '', {}, { Amount: {} }],
  ['typing-key', '&keyColumn=id', {}, TYPED],
  ['untyping-key', '&keyColumn=id', TYPED, {}],
])('a file starts nothing again after %s', async (name, query, before, after) => {
  const text = 'id,amount\n007,19.99\n008,5';
  await goLive(name, before);
  const { ids } = (await start(name + query, text)).body;
  await goLive(name, { amount: { type: 'boolean' } });
  await goLive(name, after);
  expect(await preview(name + query, text)).toMatchObject({ known: 2 });
  expect((await start(name + query, text)).body).toEqual({ ids, started: 0, known: 2 });
  expect((await start(`${name}${query}&skipRepeats=true`, `${text}\n009,1`)).body.started).toBe(1);
});

test('a row is known by its key cell, though that is stored masked', async () => {
  await app.api.put('/secrets/ACCOUNT', { value: '48151623' });
  const upload = () => start('masked-key&keyColumn=id', 'id\n0048151623');
  await goLive('masked-key', {});
  const { ids } = (await upload()).body;
  await goLive('masked-key', TYPED);
  expect((await upload()).body).toEqual({ ids, started: 0, known: 1 });
});

test('an upload reads each version once, and still sees a later one', async () => {
  const text = 'id,amount\n007,19.99';
  await goLive('reread', { amount: { type: 'number' } });
  await preview('reread', text);
  await goLive('reread', TYPED);
  await start('reread', text);
  await goLive('reread', {});
  // A version that was read again would now fail the upload.
  await app.context.db.query(
    "update workflow_version set definition = '{' where workflow = 'reread' and version = 1",
  );
  expect(await preview('reread', text)).toMatchObject({ known: 1 });
});

test('the keys that 0.1.0 stored still hold', async () => {
  await goLive('released', TYPED);
  const key = 'file:d75984662311d7b36d34:1';
  await app.api.post('/runs', { workflow: 'released', key, input: { id: 7, amount: 19.99 } });
  await goLive('released', {});
  expect((await start('released', 'id,amount\n007,19.99')).body).toMatchObject({ started: 0, known: 1 });
});

test("another version's reading does not make two rows one", async () => {
  await goLive('apart', TYPED);
  await start('apart&keyColumn=id', 'id\n5');
  await start('apart', 'id,amount\n1,');
  await goLive('apart', {});
  expect((await start('apart', 'id,amount\n1,ten')).body.started).toBe(1);
  await start('apart&keyColumn=id', 'id\n7');
  expect((await start('apart&keyColumn=id', 'id\n007\n07')).body.started).toBe(2);
  expect((await start('apart&keyColumn=id', 'id\n5\n005')).body.detail).toBe(
    'line 3, id: repeats the key of line 2',
  );
});

test('one bad row stops them all, and each is named', async () => {
  await publish('faulty', { inputSchema });
  const text = 'id,amount\na,1\nb,-1\nc,ten\na,2\n,3\nd,\ne,9';
  const { issues } = (await start('faulty&keyColumn=id', text)).body;
  expect(issues.map(({ path, message }) => `${path}: ${message}`)).toEqual([
    'line 3, amount: must be at least 0',
    expect.stringContaining('line 4, amount: "ten" is not a plain number'),
    'line 5, id: repeats the key of line 2',
    expect.stringContaining('line 6, id: is the key'),
    'line 7, amount: is required',
  ]);
  expect(await preview('faulty&keyColumn=id', text)).toMatchObject({ total: 7, invalid: 5, issues });
  expect(await runsOf('faulty')).toEqual([]);
});

const INVOICES = 'id,email,amount\nin_1,ann@example.com,5\nin_2,bo@example.com,7';

test('the same rows start once, whichever key column each upload has', async () => {
  await publish('rekeyed', { inputSchema });
  const keyings = ['&keyColumn=id', '&keyColumn=email', ''];
  const answers = await Promise.all(keyings.map((key) => start(`rekeyed${key}`, INVOICES)));
  expect(answers.map(({ body }) => body.started).sort()).toEqual([0, 0, 2]);
  const { ids } = answers[0].body;
  const savedAgain = 'Amount;ID;email;note\n7,00;in_2;bo@example.com;\n5;in_1;ann@example.com;';
  expect((await start('rekeyed&keyColumn=amount&repeat=again', savedAgain)).body).toEqual({
    ids: ids.toReversed(),
    started: 0,
    known: 2,
  });
  const longer = `${INVOICES}\nin_3,cy@example.com,9`;
  expect((await start('rekeyed&keyColumn=amount', longer)).body).toMatchObject({ started: 1, known: 2 });
});

test("a key that a run got from another column is not taken for the row's own", async () => {
  await publish('numbered');
  const text = 'invoice,customer\n1,2\n2,7';
  const { ids } = (await start('numbered&keyColumn=invoice', text)).body;
  expect((await start('numbered&keyColumn=customer', text)).body).toEqual({ ids, started: 0, known: 2 });
  expect(await start('numbered&keyColumn=customer', 'invoice,customer\n3,8\n4,1')).toMatchObject({
    status: 400,
    body: { detail: expect.stringMatching(/"1" in line 3 .* in the column invoice/) },
  });
  await start('numbered&keyColumn=customer', 'invoice,customer\n3,8');
  // No invoice 8 was started, so this is no repeat.
  expect((await start('numbered', 'invoice,customer\n8,9')).body.started).toBe(1);
});

test('an edited file without a key column says which rows would repeat, and waits for a choice', async () => {
  await publish('edited');
  const { ids } = (await start('edited', 'fee\n5\n7')).body;
  const edited = 'fee\n5\n5\n8\n7';
  expect(await preview('edited', edited)).toMatchObject({
    known: 0,
    repeats: 2,
    firstRepeats: [
      { place: 'line 2', runId: ids[0] },
      { place: 'line 5', runId: ids[1] },
    ],
  });
  expect(await start('edited', edited)).toMatchObject({
    status: 409,
    body: { detail: expect.stringContaining('2 of 4 rows would repeat') },
  });
  expect(await runsOf('edited')).toHaveLength(2);
  expect((await start('edited&skipRepeats=true', edited)).body).toMatchObject({ started: 2, known: 2 });
  expect((await start('edited&skipRepeats=true', edited)).body).toMatchObject({ started: 0, known: 4 });
  // Next month's file may just lack a row, so it is not passed over in silence.
  expect((await start('edited', 'fee\n7')).status).toBe(409);

  expect((await start('edited&repeat=march', edited)).body.started).toBe(4);
  expect(await preview('edited&repeat=march', `${edited}\n9`)).toMatchObject({ repeats: 4 });
});

test('the key column is remembered, and still guards rows that have changed', async () => {
  await publish('remembered');
  await start('remembered&keyColumn=id', INVOICES);
  const changed = 'ID,email,amount\nin_1,ann@example.com,6\nin_3,cy@example.com,9';
  for (const key of ['', '&keyColumn=email']) {
    expect(await preview(`remembered${key}`, changed)).toMatchObject({ lastKeyColumn: 'ID', repeats: 1 });
    expect((await start(`remembered${key}`, changed)).status).toBe(409);
  }
  expect((await start('remembered&keyColumn=email&repeat=meant', changed)).body.started).toBe(2);
  expect(await preview('remembered', changed)).toMatchObject({ lastKeyColumn: 'email', known: 2 });
  expect(await preview('remembered', 'other\n1')).toMatchObject({ lastKeyColumn: null });
});

test('rows are recognised from their stored inputs, masked ones too, once their fingerprints are gone', async () => {
  await publish('refilled');
  const text = 'id,password,note\nin_1,a-long-password,"two\r\nlines"';
  const { ids } = (await start('refilled&keyColumn=id', text)).body;
  await forgetFingerprints(app.context.db);
  await app.context.db.query('delete from file_key_column');
  const savedAgain = text.replace('\r', '');
  expect(await preview('refilled', savedAgain)).toMatchObject({ known: 1, lastKeyColumn: 'id' });
  expect((await start('refilled', savedAgain)).body.ids).toEqual(ids);
  expect(await preview('refilled', text.replace('a-long', 'another'))).toMatchObject({ known: 0 });
});

test('rows that 0.1.0 started are recognised under another key', async () => {
  await publish('upgraded');
  const { db } = app.context;
  // As it stored them: with a rounded number, and with nothing about the file but the run's trigger.
  const runs = [{ key: 'in_1', input: { id: 'in_1', email: 'ann@example.com', rate: 1.1234567890123457 } }];
  const { ids } = (await app.api.post('/runs/batch', { workflow: 'upgraded', runs })).body;
  await db.query("update run set trigger = 'file' where workflow = 'upgraded'");
  const migration = readFileSync(packagePath('prisma/migrations/0016_file_rows/migration.sql'), 'utf8');
  await db.query(`${/^INSERT[^;]+/m.exec(migration)[0]} and workflow = 'upgraded'`);

  const file = '[{"id":"in_1","email":"ann@example.com","rate":1.123456789012345678}]';
  expect(await preview('upgraded', file)).toMatchObject({ known: 1, lastKeyColumn: 'id' });
  expect((await start('upgraded&keyColumn=email', file)).body).toEqual({ ids, started: 0, known: 1 });
});

test('a totals row starts nothing, and the preview shows the last rows', async () => {
  await publish('totalled', { inputSchema });
  const rows = Array.from({ length: 10 }, (_row, index) => `in_${index},Total,200,EUR`);
  const text = ['id,name,amount,currency', ...rows, 'Total,,2000,EUR'].join('\n');
  const leftOut = [{ place: 'line 12', text: 'Total, 2000, EUR', reason: 'totals' }];
  expect(await preview('totalled', text)).toMatchObject({
    total: 10,
    lastRows: [{ place: 'line 9' }, {}, { place: 'line 11' }],
    leftOut,
  });
  expect((await start('totalled', text)).body).toMatchObject({ started: 10, leftOut });
});

// Last, because it removes the other tests' runs too.
test('a row is remembered for as long as its run is kept', async () => {
  await publish('expired');
  await start('expired&keyColumn=id', INVOICES);
  await eventually(async () => (await app.api.get('/runs/counts?workflow=expired')).body.SUCCEEDED).toBe(2);
  await removeClosedRuns(app.context.db, new Date('2200-01-01'), SWEEP_START);
  expect((await start('expired', INVOICES)).body.started).toBe(2);
});
