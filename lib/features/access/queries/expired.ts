import type { Sql } from '@/lib/db/database';

export async function deleteExpiredAccess(sql: Sql): Promise<void> {
  await sql.query(
    `with sessions as (delete from session where expires_at < now()),
          links as (delete from access_link where expires_at < now()),
          verifications as (delete from verification where expires_at < now())
     delete from sign_in_counter where ends_at < now()`,
  );
}
