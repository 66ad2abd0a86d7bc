import type { Sql } from '../database';

export async function readInstallation(sql: Sql) {
  const [row] = await sql.query<{ keyCheck: string; consoleUrl: string | null }>(
    'select key_check as "keyCheck", console_url as "consoleUrl" from installation',
  );
  return row;
}

/** Of two first starts, one wins. */
export async function insertInstallationIfAbsent(sql: Sql, keyCheck: string): Promise<void> {
  await sql.query('insert into installation (key_check) values ($1) on conflict do nothing', [keyCheck]);
}

export async function setConsoleUrl(sql: Sql, url: string): Promise<void> {
  await sql.query('update installation set console_url = $1 where console_url is distinct from $1', [url]);
}

export async function setKeyCheck(sql: Sql, keyCheck: string): Promise<void> {
  await sql.query('update installation set key_check = $1', [keyCheck]);
}
