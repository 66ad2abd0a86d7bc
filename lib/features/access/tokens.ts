import { randomUUID } from 'node:crypto';
import type { Token, TokenRequest } from '@/lib/contracts/access';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { lockOwner, type Issuer } from './issuer';
import { recordCancelledLinks } from './links';
import { hashToken, randomToken } from './one-way';
import { deleteLinksCreatedBy } from './queries/links';
import { deleteToken, insertToken, recordTokenUse, selectLiveToken, selectTokens } from './queries/tokens';
import { lockUsers } from './queries/users';

/** As the audit log names a token. */
export const tokenActor = (name: string) => `token ${name}`;

export async function listTokens({ db }: Context): Promise<Token[]> {
  return (await selectTokens(db)).map((token) => ({
    ...token,
    createdAt: token.createdAt.toISOString(),
    expiresAt: token.expiresAt?.toISOString() ?? null,
    lastUsedAt: token.lastUsedAt?.toISOString() ?? null,
  }));
}

export function createToken({ db }: Context, request: TokenRequest, issuer: Issuer) {
  const { actor } = issuer;
  const id = randomUUID();
  // The prefix lets a secret scanner recognise one.
  const token = `swl_${randomToken()}`;
  return db.transaction(async (sql) => {
    const ownerId = await lockOwner(sql, issuer);
    const row = { ...request, id, hash: hashToken(token), hint: token.slice(-4), createdBy: actor, ownerId };
    if (!(await insertToken(sql, row)))
      throw Problem.of([{ path: 'name', message: 'is taken by another token' }], 409);
    await recordAudit(sql, { actor, action: 'token.create', subject: request.name, detail: request });
    return { id, token };
  });
}

/** The links that it made go with it. The tokens that it made stay, so that a program can replace its own. */
export async function revokeTokenIn(sql: Sql, id: string, actor: string, reason?: string): Promise<void> {
  const name = await deleteToken(sql, id);
  if (name === undefined) throw new Problem(404, `There is no token with the id ${id}`);
  const cancelled = await deleteLinksCreatedBy(sql, tokenActor(name));
  await recordCancelledLinks(sql, cancelled, actor, `The token ${name}, which made it, was revoked`);
  await recordAudit(sql, { actor, action: 'token.revoke', subject: name, reason });
}

export const revokeToken = ({ db }: Context, id: string, actor: string): Promise<void> =>
  db.transaction(async (sql) => {
    await lockUsers(sql);
    await revokeTokenIn(sql, id, actor);
  });

/** What a token may do, unless it is unknown, revoked or expired. */
export async function findToken({ db, log }: Context, hash: string) {
  const token = await selectLiveToken(db, hash);
  if (!token) return undefined;
  const { useIsUnrecorded, ...grant } = token;
  // A full disk must not lock readers out.
  if (useIsUnrecorded)
    await recordTokenUse(db, hash).catch((err: unknown) => log.warn({ err }, 'token use not recorded'));
  return grant;
}
