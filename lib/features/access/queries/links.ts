import type { Sql } from '@/lib/db/database';

export type LinkPurpose = 'set-up' | 'password' | 'sign-in';

export interface NewLink {
  purpose: LinkPurpose;
  /** Null for a set-up link. */
  userId: string | null;
  createdBy: string;
  ownerId?: string | null;
}

/** A user's earlier link stops working. Set-up links have no user, and each server prints its own. */
export async function insertLink(sql: Sql, link: NewLink & { hash: string; hours: number }): Promise<void> {
  await sql.query(
    `with earlier as (delete from access_link where user_id = $3 and purpose = $2)
     insert into access_link (hash, purpose, user_id, expires_at, created_by, owner_id)
     values ($1, $2, $3, now() + make_interval(hours => $4), $5, $6)`,
    [link.hash, link.purpose, link.userId, link.hours, link.createdBy, link.ownerId ?? null],
  );
}

const USABLE = 'hash = $1 and purpose = $2 and expires_at > now()';

const EMAIL = '(select email from app_user where id = user_id) as email';

export async function selectUsableLink(sql: Sql, hash: string, purpose: LinkPurpose) {
  const [link] = await sql.query<{ email: string | null }>(
    `select ${EMAIL} from access_link where ${USABLE}`,
    [hash, purpose],
  );
  return link;
}

/** Uses the link up. Of two takers, one gets it. */
export async function takeLink(sql: Sql, hash: string, purpose: LinkPurpose) {
  const [link] = await sql.query<{ userId: string | null; createdBy: string }>(
    `delete from access_link where ${USABLE} returning user_id as "userId", created_by as "createdBy"`,
    [hash, purpose],
  );
  return link;
}

const OPEN_PASSWORD_LINK = `purpose = 'password' and expires_at > now()`;

export const selectPasswordLinks = (sql: Sql) =>
  sql.query<{ userId: string; createdBy: string; expiresAt: Date }>(
    `select user_id as "userId", created_by as "createdBy", expires_at as "expiresAt"
     from access_link where ${OPEN_PASSWORD_LINK}`,
  );

/** Gives the addresses that the links were for. */
const deletePasswordLinks = (column: string) => async (sql: Sql, value: string) => {
  const links = await sql.query<{ email: string }>(
    `delete from access_link where ${OPEN_PASSWORD_LINK} and ${column} = $1 returning ${EMAIL}`,
    [value],
  );
  return links.map(({ email }) => email);
};

export const deleteLinksFor = deletePasswordLinks('user_id');
export const deleteLinksOwnedBy = deletePasswordLinks('owner_id');
export const deleteLinksCreatedBy = deletePasswordLinks('created_by');
