import type { Sql } from '@/lib/db/database';

/** Asks the database, so that a table added later is covered. Names come quoted for SQL. */
export async function listTables(sql: Sql): Promise<string[]> {
  const tables = await sql.query<{ name: string }>(
    `select quote_ident(tablename) as name from pg_tables
     where schemaname = current_schema() and tablename <> '_prisma_migrations' and pg_has_role(tableowner, 'usage')
     order by tablename`,
  );
  return tables.map(({ name }) => name);
}
