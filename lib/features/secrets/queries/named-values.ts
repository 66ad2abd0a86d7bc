import type { Database, Sql } from '@/lib/db/database';

/** Secrets and variables are stored alike, but for what the value's column is called. */
const VALUE_COLUMN = { secret: 'sealed', variable: 'value' } as const;
export type NamedValueKind = keyof typeof VALUE_COLUMN;

export const selectSecrets = ({ prisma }: Database) =>
  prisma.secret.findMany({ omit: { sealed: true }, orderBy: { name: 'asc' } });

export const selectVariables = ({ prisma }: Database) =>
  prisma.variable.findMany({ orderBy: { name: 'asc' } });

export async function upsertNamedValue(
  sql: Sql,
  kind: NamedValueKind,
  name: string,
  stored: string,
  actor: string,
) {
  const column = VALUE_COLUMN[kind];
  await sql.query(
    `insert into ${kind} (name, ${column}, updated_by) values ($1, $2, $3)
     on conflict (name) do update set ${column} = $2, updated_by = $3, updated_at = now()`,
    [name, stored, actor],
  );
}

export async function deleteNamedValue(sql: Sql, kind: NamedValueKind, name: string): Promise<boolean> {
  return (await sql.query(`delete from ${kind} where name = $1 returning name`, [name])).length > 0;
}
