import type { Sql } from '@/lib/db/database';

export async function readInstallation(sql: Sql) {
  const [row] = await sql.query<{ keyCheck: string; consoleUrl: string | null }>(
    'select key_check as "keyCheck", console_url as "consoleUrl" from installation',
  );
  return row;
}

/** Of two first starts, one wins. */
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

/** Only a public address replaces a public one. Says whether `url` is now the address in links. */
export async function offerConsoleUrl(sql: Sql, url: string, isPublic: boolean): Promise<boolean> {
  const stored = await sql.query(
    `update installation set console_url = $1, console_url_is_public = $2
     where $2 or not console_url_is_public returning id`,
    [url, isPublic],
  );
  return stored.length > 0;
}

export async function setKeyCheck(sql: Sql, keyCheck: string): Promise<void> {
  await sql.query('update installation set key_check = $1', [keyCheck]);
}
