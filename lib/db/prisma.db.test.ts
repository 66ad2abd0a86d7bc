import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openTestDatabase } from '@/lib/testing/database';
import { forThisFile } from '@/lib/testing/for-this-file';
import { databaseErrorKind } from './errors';
import { prismaOn } from './prisma';

const db = forThisFile(openTestDatabase);
const at = new Date('2030-01-02T03:04:05.678Z');
const note = (sql, action, subject = '') =>
  sql.prisma.audit.create({ data: { actor: 'a', action, subject, at } });
const countOf = (sql, action) => sql.prisma.audit.count({ where: { action } });

test('Prisma and SQL see what the other wrote in a transaction, and roll back together', async () => {
  const undone = db.transaction(async (sql) => {
    await note(sql, 'undone');
    await sql.query(`insert into audit (actor, action, subject, at) select 'b', action, '', at from audit`);
    throw new Error(`saw ${await countOf(sql, 'undone')}`);
  });
  await expect(undone).rejects.toThrow('saw 2');
  expect(await countOf(db.reports, 'undone')).toBe(0);
});

test('keeps the operations of concurrent transactions apart', async () => {
  const ids = Array.from({ length: 20 }, (_, id) => id);
  await Promise.allSettled(
    ids.map((id) =>
      db.transaction(async (sql) => {
        await note(sql, 'apart', String(id));
        if (id % 2) throw new Error('odd');
      }),
    ),
  );
  const kept = await db.query(`select subject::int as id from audit where action = 'apart' order by 1`);
  expect(kept.map(({ id }) => id)).toEqual(ids.filter((id) => id % 2 === 0));
});

test("throws the driver's errors, and a caught one does not pass for a commit", async () => {
  let error;
  const caught = db.transaction((sql) =>
    sql.prisma.catalog.create({ data: { id: 1 } }).catch((thrown) => (error = thrown)),
  );
  await expect(caught).rejects.toThrow(/rolled back/);
  expect(error).toMatchObject({ code: '23505' });
  expect(await note(db, '\0').catch(databaseErrorKind)).toBe('data');
});

test('an operation that outlives its transaction writes nothing', async () => {
  let late;
  const failed = db.transaction(async (sql) => {
    late = note(sql, 'late').catch((error) => error.message);
    throw new Error('first');
  });
  await expect(failed).rejects.toThrow('first');
  expect(await late).toBe('The transaction has ended');
  expect(await countOf(db, 'late')).toBe(0);
});

test('a write of several statements is atomic outside a transaction too', async () => {
  const link = { hash: 'same', purpose: 'password', expiresAt: at };
  const data = { id: 'u', name: '', email: '', role: 'admin', links: { create: [link, link] } };
  await expect(db.prisma.user.create({ data })).rejects.toThrow('duplicate key');
  expect(await db.prisma.user.count()).toBe(0);
});

test('finds tables by the search path, as SQL does', async () => {
  const epoch = await db.transaction(async (sql) => {
    await sql.query(`create schema other; set local search_path = other;
      create table catalog as select id, 41 as epoch from public.catalog`);
    return sql.prisma.catalog.findFirst({ select: { epoch: true } });
  });
  expect(epoch).toEqual({ epoch: 41 });
});

test("Prisma's own time limit does not cut a slow operation", async () => {
  const slow = prismaOn((_, operation) =>
    operation(async () => {
      await vi.advanceTimersByTimeAsync(3_600_000);
      return { fields: [], rows: [], rowCount: 3 };
    }),
  );
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  expect(await slow.audit.deleteMany()).toEqual({ count: 3 });
});

test('an error does not quote the arguments of a query', async () => {
  const error = await db.prisma.audit.create({ data: { actor: 'hunter2' } }).catch((thrown) => thrown);
  expect(error.message).toMatch(/missing/);
  expect(error.message).not.toContain('hunter2');
});

test('stores text and numbers as SQL does', async () => {
  const text = 'half \ud83d of a pair, "search_path". 100%';
  await note(db, 'text', text);
  await db.prisma.audit.createMany({ data: { actor: 'a', action: 'text', subject: text, at } });
  expect(await db.query(`select from audit where action = 'text' and subject = $1`, [text])).toHaveLength(2);

  const plan = { rate: 0.1 + 0.2, time: 19e11 + 1 / 3, tiny: 1 / 7e9 };
  const id = randomUUID();
  const names = { workflow: 'w', status: 'RUNNING', reason: '', actor: '' };
  await db.prisma.deployment.createMany({
    data: { ...names, id, runId: id, version: 2, previousVersion: 1, plan, progress: {}, createdAt: at },
  });
  await db.prisma.deployment.updateMany({ data: { progress: plan } });
  expect(await db.prisma.deployment.findFirst()).toMatchObject({ plan, progress: plan });
});

test('an upsert is atomic', async () => {
  const publish = ({ prisma }) =>
    prisma.workflow.upsert({
      where: { name: 'raced' },
      create: { name: 'raced', latestVersion: 1, liveVersion: 1 },
      update: { latestVersion: { increment: 1 } },
    });
  const rows = await Promise.all([1, 2, 3, 4].map(() => db.transaction(publish)));
  expect(rows.map(({ latestVersion }) => latestVersion).sort()).toEqual([1, 2, 3, 4]);
});
