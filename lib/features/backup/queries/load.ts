import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { appliedMigrations, matchMigrations, migrate, readMigrations } from '@/lib/db/migrate';
import { CHUNK_BYTES, type OnProgress, readMarker, splitLines } from '../format';
import { listTables } from './tables';

export interface Loaded {
  takenAt: string;
  runs: number;
  /** Runs that were still under way when the backup was taken. */
  unfinishedRuns: number;
  /** Tables that were in the same schema, and are not Seawall's. */
  skippedTables: string[];
}

/** Rollups are copied like any table, so triggers must not count again. Returns the SQL that undoes this. */
async function suspendRules(sql: Sql, tables: string[]): Promise<string> {
  const keys = await sql.query<{ owner: string; name: string; definition: string }>(
    `select conrelid::regclass::text as owner, quote_ident(conname) as name, pg_get_constraintdef(oid) as definition
     from pg_constraint where contype = 'f' and conrelid = any($1::regclass[])`,
    [tables],
  );
  for (const { owner, name } of keys) await sql.query(`alter table ${owner} drop constraint ${name}`);
  for (const table of tables) await sql.query(`alter table ${table} disable trigger user`);
  return [
    ...keys.map(({ owner, name, definition }) => `alter table ${owner} add constraint ${name} ${definition}`),
    ...tables.map((table) => `alter table ${table} enable trigger user`),
  ].join(';');
}

/** Reads to the end marker. Returns the tables that it left out. */
async function loadRows(sql: Sql, lines: AsyncIterable<string>, tables: string[], onProgress?: OnProgress) {
  const skipped: string[] = [];
  let table: string | undefined;
  let chunk: string[] = [];
  let [bytes, rows, ended] = [0, 0, false];

  async function flush() {
    if (!table || !chunk.length) return;
    await sql.query(`insert into ${table} select * from json_populate_recordset(null::${table}, $1)`, [
      `[${chunk.join()}]`,
    ]);
    rows += chunk.length;
    onProgress?.(table, rows);
    [chunk, bytes] = [[], 0];
  }

  for await (const line of lines) {
    const mark = readMarker(line);
    if (!mark && table) {
      chunk.push(line);
      bytes += line.length;
    }
    if (mark || bytes >= CHUNK_BYTES) await flush();
    if (mark?.[0] === 'table') {
      table = tables.find((known) => known === mark[1]);
      if (!table) skipped.push(mark[1]);
      rows = 0;
    } else if (mark?.[0] === 'sequence') {
      await sql.query('select setval(to_regclass($1), $2)', mark.slice(1));
    }
    ended = mark?.[0] === 'end';
  }
  if (!ended) throw new Problem(400, 'The backup is cut short.');
  return skipped;
}

/**
 * Fills an empty database from `dump`'s text. Call it in a transaction. The rows go into the schema that
 * they came from, and later migrations then run over them.
 */
export async function load(sql: Sql, text: AsyncIterable<string>, onProgress?: OnProgress): Promise<Loaded> {
  if ((await appliedMigrations(sql)).length) {
    throw new Problem(
      409,
      'Seawall has already run on this database. Use a new, empty database or data folder.',
    );
  }
  const lines = splitLines(text);
  const { value: first = '' } = await lines.next();
  const header = first.startsWith('["seawall-backup",') ? readMarker(first) : undefined;
  if (header?.[0] !== 'seawall-backup') throw new Problem(400, 'This is not a Seawall backup.');

  const others = await listTables(sql);
  await migrate(sql, matchMigrations('backup', header[1].migrations, readMigrations()));
  const tables = (await listTables(sql)).filter((table) => !others.includes(table));
  // Migrations seed some rows.
  await sql.query(`truncate ${tables.join()}`);
  const resumeRules = await suspendRules(sql, tables);
  const skippedTables = await loadRows(sql, lines, tables, onProgress);
  await sql.query(resumeRules);
  await migrate(sql);
  await sql.query(`analyze ${(await listTables(sql)).join()}`);

  const runs = await sql.prisma.run.count();
  const unfinishedRuns = await sql.prisma.run.count({ where: { status: 'RUNNING' } });
  return { takenAt: header[1].takenAt, runs, unfinishedRuns, skippedTables };
}
