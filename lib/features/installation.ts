// Every process runs these as it starts, so they are SQL: Prisma's compiler would add to its start-up and memory.
import type { Sql } from '@/lib/db/database';

export async function readInstallation(sql: Sql) {
  const [row] = await sql.query<{ keyCheck: string; consoleUrl: string | null }>(
    'select key_check as "keyCheck", console_url as "consoleUrl" from installation',
  );
  return row;
}

/** When two processes start on a new database at once, the first insert wins. */
export async function insertInstallationIfAbsent(
  sql: Sql,
  keyCheck: string,
  retentionDays: number,
): Promise<void> {
  await sql.query(
    'insert into installation (key_check, retention_days) values ($1, $2) on conflict do nothing',
    [keyCheck, retentionDays],
  );
}

/** Stores the address for links, unless a public one is stored and `url` is not public. Says whether it stored it. */
export async function offerConsoleUrl(sql: Sql, url: string, isPublic: boolean): Promise<boolean> {
  const stored = await sql.query(
    `update installation set console_url = $1, console_url_is_public = $2
     where $2 or not console_url_is_public returning id`,
    [url, isPublic],
  );
  return stored.length > 0;
}
