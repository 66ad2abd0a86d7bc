import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { adminExists, checkLink, spentLink } from './links';
import { hashToken } from './one-way';
import { takeLink, type LinkPurpose } from './queries/links';
import { hasAdmin, lockUsers, replacePassword, selectPasswordHash, selectUser } from './queries/users';
import { liftLockout } from './sign-in-limits';
import { addUser, requireUser } from './users';

/** Loaded on first use, like the rest of the auth library. */
const passwordHashing = () => import('better-auth/crypto');

async function storePassword(
  sql: Sql,
  userId: string,
  hash: string,
  detail?: { linkBy: string },
): Promise<string> {
  const { email } = await requireUser(sql, userId);
  await replacePassword(sql, userId, hash);
  await liftLockout(sql, email);
  await recordAudit(sql, { actor: email, action: 'user.set_password', subject: email, detail });
  return userId;
}

/** The link is used up only if the rest succeeds. Hashing is slow on purpose, so a bad link is refused before it. */
async function redeem(
  { db }: Context,
  purpose: LinkPurpose,
  { token, password }: { token: string; password: string },
  owner: (sql: Sql, linked: string | null) => Promise<string | null>,
): Promise<string> {
  await checkLink({ db }, purpose, token);
  const hash = await (await passwordHashing()).hashPassword(password);
  return db.transaction(async (sql) => {
    const link = await takeLink(sql, hashToken(token), purpose);
    const userId = link && (await owner(sql, link.userId));
    if (!userId) throw spentLink(purpose);
    return storePassword(sql, userId, hash, { linkBy: link.createdBy });
  });
}

/** Each of these gives the id of the user, whose sessions have all ended. */
export const createFirstAdmin = (
  context: Context,
  { name, email, ...proof }: { token: string; name: string; email: string; password: string },
) =>
  redeem(context, 'set-up', proof, async (sql) => {
    await lockUsers(sql);
    if (await hasAdmin(sql)) throw adminExists();
    return addUser(sql, { name, email, role: 'admin' }, email);
  });

export const setPasswordWithLink = (context: Context, proof: { token: string; password: string }) =>
  redeem(context, 'password', proof, async (_sql, linked) => linked);

/** Gives nothing if `current` is wrong. */
export async function changePassword({ db }: Context, email: string, current: string, password: string) {
  const { hashPassword, verifyPassword } = await passwordHashing();
  const user = await selectUser(db, 'email', email);
  const stored = user && (await selectPasswordHash(db, user.id));
  if (!stored)
    throw new Problem(409, 'You have no password to change. An admin can give you a link to set one');
  if (!(await verifyPassword({ hash: stored, password: current }))) return undefined;
  const hash = await hashPassword(password);
  return db.transaction((sql) => storePassword(sql, user.id, hash));
}
