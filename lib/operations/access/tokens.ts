import { randomUUID } from 'node:crypto';
import type { Token, TokenRequest } from '@/lib/contracts/access';
import { Problem } from '@/lib/core/problem';
import {
  deleteToken,
  insertToken,
  recordTokenUse,
  selectLiveToken,
  selectTokens,
} from '@/lib/db/access/tokens';
import { recordAudit } from '@/lib/db/audit';
import type { Context } from '../context';
import { hashToken, randomToken } from './one-way';

export async function listTokens({ db }: Context): Promise<Token[]> {
  return (await selectTokens(db)).map((token) => ({
    ...token,
    createdAt: token.createdAt.toISOString(),
    expiresAt: token.expiresAt?.toISOString() ?? null,
    lastUsedAt: token.lastUsedAt?.toISOString() ?? null,
  }));
}

export function createToken({ db }: Context, request: TokenRequest, actor: string) {
  const id = randomUUID();
  // The prefix lets a secret scanner recognise one.
  const token = `swl_${randomToken()}`;
  return db.transaction(async (sql) => {
    const row = { ...request, id, hash: hashToken(token), hint: token.slice(-4), createdBy: actor };
    if (!(await insertToken(sql, row)))
      throw Problem.of([{ path: 'name', message: 'is taken by another token' }], 409);
    await recordAudit(sql, { actor, action: 'token.create', subject: request.name, detail: request });
    return { id, token };
  });
}

export async function revokeToken({ db }: Context, id: string, actor: string): Promise<void> {
  await db.transaction(async (sql) => {
    const name = await deleteToken(sql, id);
    if (name === undefined) throw new Problem(404, `There is no token with the id ${id}`);
    await recordAudit(sql, { actor, action: 'token.revoke', subject: name });
  });
}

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
