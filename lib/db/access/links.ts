import type { Sql } from '../database';

export type LinkPurpose = 'set-up' | 'password' | 'sign-in';

/** A user's earlier link stops working. Set-up links have no user, and each server prints its own. */
export async function insertLink(
  sql: Sql,
  link: { hash: string; purpose: LinkPurpose; userId: string | null; hours: number },
): Promise<void> {
  await sql.query(
    `with earlier as (delete from access_link where user_id = $3 and purpose = $2)
     insert into access_link (hash, purpose, user_id, expires_at)
     values ($1, $2, $3, now() + make_interval(hours => $4))`,
    [link.hash, link.purpose, link.userId, link.hours],
  );
}

const USABLE = 'hash = $1 and purpose = $2 and expires_at > now()';

export async function isLinkUsable(sql: Sql, hash: string, purpose: LinkPurpose): Promise<boolean> {
  return (await sql.query(`select from access_link where ${USABLE}`, [hash, purpose])).length > 0;
}

/** Uses the link up. Of two takers, one gets it. */
export async function takeLink(sql: Sql, hash: string, purpose: LinkPurpose) {
  const [link] = await sql.query<{ userId: string | null }>(
    `delete from access_link where ${USABLE} returning user_id as "userId"`,
    [hash, purpose],
  );
  return link;
}
