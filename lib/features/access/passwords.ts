import { randomUUID } from 'node:crypto';
import type { LinkPurpose } from '@/lib/contracts/access';
import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { adminExists, checkLink, spentLink, takeLink } from './links';
import { hasAdmin, lockUsers } from './queries';
import { liftLockout } from './sign-in-limits';
import { addUser, requireUser } from './users';

/** Loaded on first use, like the rest of the auth library. */
const passwordHashing = () => import('better-auth/crypto');

const passwordAccount = (userId: string) => ({ providerId: 'credential', accountId: userId });

async function storePassword(
  sql: Sql,
  userId: string,
  hash: string,
  detail?: { linkBy: string },
): Promise<string> {
  const { email } = await requireUser(sql, userId);
  // Whoever knew the old password may hold a session or a link.
  await sql.prisma.session.deleteMany({ where: { userId } });
  await sql.prisma.accessLink.deleteMany({ where: { userId } });
  const account = passwordAccount(userId);
  const update = { password: hash, updatedAt: new Date(clock.now()) };
  await sql.prisma.account.upsert({
    where: { providerId_accountId: account },
    create: { ...account, ...update, id: randomUUID(), userId, createdAt: update.updatedAt },
    update,
  });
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
    const link = await takeLink(sql, purpose, token);
    const userId = link && (await owner(sql, link.userId));
    if (!userId) throw spentLink(purpose);
    return storePassword(sql, userId, hash, { linkBy: link.createdBy });
  });
}

/** Like the two functions below, this ends all of the user's sessions and returns the user's id. */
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
  const user = await db.prisma.user.findUnique({ where: { email } });
  const account = user && (await db.prisma.account.findFirst({ where: passwordAccount(user.id) }));
  if (!account?.password)
    throw new Problem(409, 'You have no password to change. An admin can give you a link to set one');
  if (!(await verifyPassword({ hash: account.password, password: current }))) return undefined;
  const hash = await hashPassword(password);
  return db.transaction((sql) => storePassword(sql, account.userId, hash));
}
