import type { Sql } from '@/lib/db/database';

const replace = (name: string, volatility: string) => `
  alter function pg_catalog.${name} rename to machine_${name};
  create function pg_catalog.${name}() returns timestamptz language plpgsql ${volatility} as $$ begin
    return machine_${name}() + pg_sequence_last_value('test_clock.skipped_ms') * interval '1 ms';
  end $$;`;

/**
 * Makes `now()`, `clock_timestamp()` and the columns' defaults of one migrated database run ahead by the time that the
 * test clock has skipped. That is kept in a sequence, because every transaction sees a sequence change at once.
 */
export async function installDatabaseClock(sql: Sql): Promise<void> {
  await sql.query(`create schema test_clock; create sequence test_clock.skipped_ms minvalue 0;
    select setval('test_clock.skipped_ms', 0);
    ${replace('now', 'stable')} ${replace('clock_timestamp', 'volatile')}`);
  const defaults = await sql.query<{ statement: string }>(
    `select format('alter table %I alter %I set default now()', table_name, column_name) as statement
     from information_schema.columns
     where table_schema = 'public' and column_default in ('CURRENT_TIMESTAMP', 'machine_now()')`,
  );
  await sql.query(defaults.map(({ statement }) => statement).join(';'));
}

/** Answers false for a database that has no test clock. */
export async function setDatabaseClock(sql: Sql, skippedMs: number): Promise<boolean> {
  const [row] = await sql.query<{ ms: number | null }>(
    `select setval(to_regclass('test_clock.skipped_ms'), $1) as ms`,
    [skippedMs],
  );
  return row?.ms != null;
}
