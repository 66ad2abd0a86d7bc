import { once } from 'node:events';
import { connect as dial, createServer } from 'node:net';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { createTestDatabase, openTestDatabase } from '@/lib/testing/database';
import { startPostgres, type ThrowawayPostgres } from '@/lib/testing/postgres';
import { connect, inLongTransaction } from './connect';
import { databaseErrorKind } from './errors';
import { readMigrations } from './migrate';
import { openDatabase } from './open-database';
import { sqlOnPool } from './pool';

const kindOf = (work: Promise<unknown>) => work.then(() => 'no error', databaseErrorKind);

const READY = 'Z\0\0\0\x05I';

/** Passes on bytes but never the end of a connection, like a network that has lost its way. */
async function startRelay(databaseUrl) {
  const url = new URL(databaseUrl);
  const serverPort = Number(url.port);
  const links = [];
  const relay = createServer({ allowHalfOpen: true }, (client) => {
    const link = { client, server: dial(serverPort, '127.0.0.1'), alter: (chunk) => chunk };
    links.push(link);
    client.on('error', () => {}).on('data', (chunk) => link.server.write(chunk));
    link.server.on('error', () => {}).on('data', (chunk) => client.write(link.alter(chunk)));
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  url.port = String(relay.address().port);
  return {
    url: url.href,
    /** On the newest connection. */
    alterAnswers: (alter) => void (links.at(-1).alter = alter),
    close() {
      relay.close();
      for (const { client, server } of links) for (const socket of [client, server]) socket.destroy();
    },
  };
}

describe.concurrent('on the shared server', () => {
  test('applies each migration once when several processes start together', async () => {
    const { options, drop } = await createTestDatabase({ blank: true });
    const all = await Promise.all([1, 2, 3].map(() => openDatabase(options)));
    expect(await all[0].query('select from _prisma_migrations')).toHaveLength(readMigrations().length);
    await Promise.all(all.map((db) => db.close())).then(drop);
  });

  test('a migration lets go of its locks while a table is in use, and tries again', async () => {
    const { options, drop } = await createTestDatabase();
    let opening;
    await inLongTransaction(options, async (sql) => {
      await sql.query('lock table _prisma_migrations');
      await new Promise((warn) => (opening = openDatabase({ ...options, log: { warn } })));
      const held = `select from pg_locks join pg_database d on d.oid = database
        where locktype = 'advisory' and datname = current_database()`;
      expect(await sql.query(held)).toEqual([]);
    });
    await (await opening).close().then(drop);
  });

  test("frees a frozen transaction's locks", async () => {
    const db = await openTestDatabase();
    const frozen = db.transaction(async (sql) => {
      await sql.query('update catalog set epoch = 99');
      await db.engine.query('update catalog set epoch = epoch + 1');
    });
    expect(await kindOf(frozen)).toBe('connection');
    expect(await db.query('select epoch from catalog')).toEqual([{ epoch: 1 }]);
    await db.close();
  });

  test('limits the time of reports alone', async () => {
    const db = await openTestDatabase();
    expect(await db.reports.query('show statement_timeout')).toEqual([{ statement_timeout: '30s' }]);
    expect(await db.engine.query('show statement_timeout')).toEqual([{ statement_timeout: '0' }]);
    await db.close();
  });

  test('gives up on a connection that is half open, and makes a new one', async () => {
    const { options, drop } = await createTestDatabase();
    const relay = await startRelay(options.databaseUrl);
    const { openPool, close } = await connect({ ...options, databaseUrl: relay.url });
    const sql = sqlOnPool(openPool({ postgres: 1, embedded: 0, silenceMs: 2000 }));

    await sql.query('select 1');
    relay.alterAnswers(() => '');
    expect(await kindOf(sql.query('select 1'))).toBe('connection');
    expect(await sql.query('select 1 as one')).toEqual([{ one: 1 }]);
    relay.close();
    await close().then(drop);
  });

  test('gives up on a connection that goes silent just after an error', async () => {
    const { options, drop } = await createTestDatabase();
    const relay = await startRelay(options.databaseUrl);
    const { openPool, close } = await connect({ ...options, databaseUrl: relay.url });
    const sql = sqlOnPool(openPool({ postgres: 1, embedded: 0, silenceMs: 2000 }));

    await sql.query('select 1');
    relay.alterAnswers((chunk) => (chunk.includes(READY) ? chunk.subarray(0, -READY.length) : chunk));
    expect(await kindOf(sql.query('select 1 / 0'))).toBe('data');
    expect(await kindOf(sql.query('select 1'))).toBe('connection');
    expect(await sql.query('select 1 as one')).toEqual([{ one: 1 }]);
    relay.close();
    await close().then(drop);
  });
});

describe('on a server that comes and goes', () => {
  let postgres: ThrowawayPostgres;
  beforeAll(async () => void (postgres = await startPostgres()));
  afterAll(() => postgres.remove());

  test('waits for it at start, and carries on after it crashes', async () => {
    await postgres.stop();
    const log = { warn: vi.fn() };
    const opening = openDatabase({ databaseUrl: postgres.url, dataDir: '', log });
    await vi.waitUntil(() => log.warn.mock.calls.length >= 2, 10_000);
    await postgres.start();
    const db = await opening;
    await db.engine.query('update catalog set epoch = 7');

    const inFlight = kindOf(db.transaction((sql) => sql.query('select pg_sleep(60)')));
    await postgres.stop('immediate');
    expect(await inFlight).toBe('connection');
    expect(await kindOf(db.engine.query('select 1'))).toBe('connection');
    expect(await kindOf(db.prisma.catalog.findFirst())).toBe('connection');
    await postgres.start();
    expect(await db.engine.query('select epoch from catalog')).toEqual([{ epoch: 7 }]);
    expect(await db.prisma.catalog.findFirst()).toMatchObject({ epoch: 7 });
    await db.close();
  });

  test('the connection for commits is replaced when it is lost, in use or idle', async () => {
    const db = await openDatabase({ databaseUrl: postgres.url, dataDir: '' });
    const backend = async () => (await db.commits.query('select pg_backend_pid() as pid'))[0].pid;
    const first = await backend();
    expect(await kindOf(db.commits.query('select 1 / 0'))).toBe('data');
    expect(await backend()).toBe(first);

    expect(await kindOf(db.commits.query('select pg_terminate_backend(pg_backend_pid())'))).toBe(
      'connection',
    );
    const second = await backend();
    expect(second).not.toBe(first);

    await db.query('select pg_terminate_backend($1, 5000)', [second]);
    expect(await backend()).not.toBe(second);
    await db.close();
  });

  test('refuses at once a database that is missing or not UTF8', async () => {
    const { patient, close } = await connect({ databaseUrl: postgres.url, dataDir: '' });
    await patient.query(`create database latin encoding 'LATIN1' template template0`).finally(close);
    const open = (name: string) =>
      openDatabase({ databaseUrl: new URL(name, postgres.url).href, dataDir: '' });
    await expect(open('latin')).rejects.toThrow(/UTF8 encoding, and this one has LATIN1/);
    await expect(open('absent')).rejects.toThrow(/"absent" does not exist/);
  });
});
