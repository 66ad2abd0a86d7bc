/**
 * Whoever makes a token or a password link has seen it, so it must not outlive their rights. Each has an owner: the
 * admin who made it, or the owner of the token that made it.
 */
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { lockUsers } from './queries';

/** The admin who is calling. SEAWALL_ADMIN_TOKEN has neither a user nor a stored token. */
export interface Issuer {
  /** As the audit log names them. */
  actor: string;
  userId?: string;
  tokenHash?: string;
}

const rightsLost = () => new Problem(403, 'You no longer have the admin role');

/**
 * The id of the user who will own what `issuer` makes in this transaction, if there is one. The request was let in up
 * to a second ago, so the rights are checked again, under the lock that a removal takes.
 */
export async function lockOwner(sql: Sql, { userId, tokenHash }: Issuer): Promise<string | null> {
  await lockUsers(sql);
  if (tokenHash) {
    const token = await sql.prisma.apiToken.findUnique({ where: { hash: tokenHash } });
    if (!token) throw rightsLost();
    return token.ownerId;
  }
  if (userId && !(await sql.prisma.user.findUnique({ where: { id: userId, role: 'admin' } })))
    throw rightsLost();
  return userId ?? null;
}
