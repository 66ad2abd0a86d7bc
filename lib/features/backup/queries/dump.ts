import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { appliedMigrations } from '@/lib/db/migrate';
import { CHUNK_BYTES, marker, type OnProgress } from '../format';
import { listTables } from './tables';

// FETCH counts rows, and one row may hold megabytes.
const CREATE_READER = `create function pg_temp.next_rows(source refcursor) returns setof text language plpgsql as $$
declare line text; bytes int := 0;
begin
  while bytes < ${CHUNK_BYTES} loop
    fetch source into line;
    exit when not found;
    bytes := bytes + octet_length(line);
    return next line;
  end loop;
end $$`;

async function* dumpTable(sql: Sql, table: string, onProgress?: OnProgress) {
  yield marker('table', table);
  await sql.query(
    `declare source no scroll cursor for select row_to_json(entry.*)::text from ${table} entry`,
  );
  for (let rows = 0; ;) {
    const [chunk] = await sql.query<{ lines: string | null; count: number }>(
      `select string_agg(line, e'\\n') as lines, count(*) from pg_temp.next_rows('source') line`,
    );
    if (!chunk?.lines) break;
    yield `${chunk.lines}\n`;
    rows += chunk.count;
    onProgress?.(table, rows);
  }
  await sql.query('close source');
}

/** The whole database as text. Call it in a transaction that has one snapshot. */
export async function* dump(sql: Sql, onProgress?: OnProgress): AsyncGenerator<string> {
  const migrations = await appliedMigrations(sql);
  if (!migrations.length) throw new Problem(409, 'Seawall has never run on this database: it holds nothing.');
  yield marker('seawall-backup', { takenAt: new Date(clock.now()).toISOString(), migrations });

  await sql.query(CREATE_READER);
  for (const table of await listTables(sql)) yield* dumpTable(sql, table, onProgress);
  await sql.query('drop function pg_temp.next_rows');

  const sequences = await sql.query<{ name: string; value: string }>(
    `select quote_ident(sequencename) as name, last_value::text as value from pg_sequences
     where schemaname = current_schema() and last_value is not null`,
  );
  for (const { name, value } of sequences) yield marker('sequence', name, value);
  yield marker('end');
}
