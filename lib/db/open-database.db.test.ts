import { beforeAll, expect, test } from 'vitest';
import { openTestDatabase } from '@/lib/testing/database';
import { forThisFile } from '@/lib/testing/for-this-file';
import { databaseErrorKind } from './errors';
import { migrate, readMigrations } from './migrate';
import { routine } from './routine';

const db = forThisFile(openTestDatabase);
beforeAll(async () => void (await db.query('create table note (id int primary key, body text)')));

test('opens the kind of database that the project names', ({ task }) => {
  expect(db.kind).toBe(task.file.projectName);
});

test('returns big integers as numbers and times as dates, through every pool', async () => {
  const at = new Date('2030-01-02T03:04:05.678Z');
  for (const sql of [db, db.engine, db.reports, db.commits]) {
    expect(await sql.query('select 5::bigint as n, 1.5::numeric as x, $1::timestamptz as at', [at])).toEqual([
      { n: 5, x: 1.5, at },
    ]);
  }
});

test('a statement for commits fails if it is refused as it commits, after its rows', async () => {
  await db.query('create table late (id int unique deferrable initially deferred)');
  await expect(db.commits.query('insert into late values (1), (1) returning id')).rejects.toThrow(
    'duplicate key',
  );
  expect(await db.commits.query('select id from late')).toEqual([]);
});

test('Prisma and plain SQL agree on times', async () => {
  const at = new Date('2030-01-02T03:04:05.678Z');
  await db.prisma.audit.create({ data: { actor: 'a', action: 'b', subject: 'time', at } });
  expect(await db.query(`select at from audit where subject = 'time'`)).toEqual([{ at }]);
});

test('carries megabytes both ways', async () => {
  const body = 'é😀'.repeat(1_000_000);
  const [row] = await db.query<{ body: string }>('select $1::text as body', [body]);
  expect(row.body === body).toBe(true);
});

test('keeps concurrent transactions, errors and plain statements apart', async () => {
  const outcomes = await Promise.allSettled(
    Array.from({ length: 90 }, (_, id) =>
      id % 3 === 0
        ? db.engine.query('insert into note values ($1)', [id])
        : db.transaction(async (sql) => {
            await sql.query('insert into note values ($1)', [id]);
            await sql.query('select 1 / $1::int', [id % 3 === 1 ? 0 : 1]);
          }),
    ),
  );
  const kept = outcomes.flatMap(({ status }, id) => (status === 'fulfilled' ? [{ id }] : []));
  expect(kept).toHaveLength(60);
  expect(await db.query('select id from note order by id')).toEqual(kept);
});

test('does not report a commit that was really a rollback', async () => {
  await expect(db.transaction((sql) => sql.query('select 1 / 0').catch(() => []))).rejects.toThrow(
    /rolled back/,
  );
});

test('tells data errors from bugs, from pg and from Prisma', async () => {
  const kindOf = (work: Promise<unknown>) => work.then(() => 'no error', databaseErrorKind);
  expect(await kindOf(db.query('select $1::text', ['\0']))).toBe('data');
  expect(await kindOf(db.prisma.catalog.create({ data: { id: 1 } }))).toBe('data');
  expect(await kindOf(db.query('select nonsense'))).toBeUndefined();
});

test('installs a routine from many places at once, beside another version of it', async () => {
  const adding = (amount: number) =>
    routine({
      name: 'add',
      args: 'numbers int[]',
      returns: 'table (total int, seqscan text)',
      settings: { enable_seqscan: 'off' },
      body: `begin return query select n + ${amount}, current_setting('enable_seqscan') from unnest(numbers) n; end`,
    });
  await Promise.all([1, 1, 1, 1, 2, 2].map((amount) => adding(amount).install(db)));
  expect(await adding(1).call(db.engine, [[10]])).toEqual([{ total: 11, seqscan: 'off' }]);
  expect(await adding(2).call(db.engine, [[10]])).toEqual([{ total: 12, seqscan: 'off' }]);
});

test("a routine that stores users' data compresses it the quick way", async () => {
  await db.query('create table long_text (body text)');
  const store = routine({
    name: 'store',
    args: 'given text',
    returns: 'void',
    compresses: true,
    body: 'begin insert into long_text values (given); end',
  });
  const body = 'again '.repeat(10_000);
  await store.install(db);
  await store.call(db, [body]);
  const stored = await db.query('select body, pg_column_compression(body) as method from long_text');
  expect(stored).toEqual([{ body, method: 'lz4' }]);
});

test('refuses a database that is newer than the code, or whose migration was edited', async () => {
  const [first, ...rest] = readMigrations();
  await expect(db.transaction((sql) => migrate(sql, rest))).rejects.toThrow(/newer than this Seawall/);
  await expect(db.transaction((sql) => migrate(sql, [{ ...first, checksum: '' }, ...rest]))).rejects.toThrow(
    /has been edited/,
  );
});
