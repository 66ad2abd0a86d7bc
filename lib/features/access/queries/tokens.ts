import type { TokenRequest } from '@/lib/contracts/access';
import type { Role, TokenScope } from '@/lib/contracts/route';
import type { Sql } from '@/lib/db/database';

interface Grant {
  name: string;
  role: Role;
  scopes: TokenScope[] | null;
}

interface TokenRow extends Grant {
  id: string;
  hint: string;
  createdBy: string;
  /** An email. */
  owner: string | null;
  expired: boolean;
  createdAt: Date;
  expiresAt: Date | null;
  lastUsedAt: Date | null;
}

const GRANT = `name, role, nullif(scopes, '{}') as scopes`;

export const selectTokens = (sql: Sql) =>
  sql.query<TokenRow>(
    `select id, ${GRANT}, hint, created_by as "createdBy", created_at as "createdAt",
            expires_at as "expiresAt", last_used_at as "lastUsedAt",
            (select email from app_user where app_user.id = owner_id) as owner,
            coalesce(expires_at <= now(), false) as expired
     from api_token order by name`,
  );

export async function selectLiveToken(sql: Sql, hash: string) {
  const [token] = await sql.query<Grant & { useIsUnrecorded: boolean }>(
    `select ${GRANT}, coalesce(last_used_at < now() - interval '1 minute', true) as "useIsUnrecorded"
     from api_token where hash = $1 and (expires_at is null or expires_at > now())`,
    [hash],
  );
  return token;
}

export async function selectTokenOwner(sql: Sql, hash: string) {
  const [token] = await sql.query<{ ownerId: string | null }>(
    'select owner_id as "ownerId" from api_token where hash = $1',
    [hash],
  );
  return token;
}

export async function updateTokenOwner(sql: Sql, id: string, ownerId: string | null): Promise<void> {
  await sql.query('update api_token set owner_id = $2 where id = $1', [id, ownerId]);
}

export async function recordTokenUse(sql: Sql, hash: string): Promise<void> {
  await sql.query('update api_token set last_used_at = now() where hash = $1', [hash]);
}

/** False if the name is taken. */
export async function insertToken(
  sql: Sql,
  token: TokenRequest & { id: string; hash: string; hint: string; createdBy: string; ownerId: string | null },
): Promise<boolean> {
  const { id, name, hash, hint, role, scopes, createdBy, ownerId, expiresInDays } = token;
  const rows = await sql.query(
    `insert into api_token (id, name, hash, hint, role, scopes, created_by, owner_id, expires_at)
     values ($1, $2, $3, $4, $5, $6, $7, $8, now() + $9 * interval '1 day') on conflict do nothing returning id`,
    [id, name, hash, hint, role, scopes ?? [], createdBy, ownerId, expiresInDays],
  );
  return rows.length > 0;
}

/** Gives its name, if there was one. */
export async function deleteToken(sql: Sql, id: string): Promise<string | undefined> {
  const [token] = await sql.query<{ name: string }>('delete from api_token where id = $1 returning name', [
    id,
  ]);
  return token?.name;
}
