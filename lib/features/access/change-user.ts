import { outranks } from '@/lib/contracts/access';
import type { Role } from '@/lib/contracts/route';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import type { Row } from '@/lib/db/prisma';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { lockOwner, type Issuer } from './issuer';
import { cancelLinks } from './links';
import { hasAdmin } from './queries';
import { listTokens, revokeTokenIn } from './tokens';
import { requireUser, setRole } from './users';

interface Change {
  id: string;
  /** Null removes the user. */
  role: Role | null;
  /** Ids of the user's tokens that go on working, although the user's new rights would not allow them. */
  keepTokens: string[];
  /** Whether this server offers single sign-on. Without it, an admin who has no password cannot sign in. */
  hasSingleSignOn: boolean;
}

/** Revokes the user's tokens that outrank their new role. Those that are kept pass to `heirId`. */
async function settleTokens(
  sql: Sql,
  user: Row<'user'>,
  change: Change,
  heirId: string | null,
  actor: string,
) {
  const owned = (await listTokens(sql)).filter(({ owner }) => owner === user.email);
  const foreign = change.keepTokens.find((id) => !owned.some((token) => token.id === id));
  if (foreign !== undefined)
    throw Problem.of(
      [{ path: 'keepTokens', message: `${user.email} owns no token with the id ${foreign}` }],
      409,
    );
  for (const { id, name } of owned.filter((token) => outranks(token, change.role))) {
    if (change.keepTokens.includes(id)) {
      await sql.prisma.apiToken.update({ where: { id }, data: { ownerId: heirId } });
      await recordAudit(sql, { actor, action: 'token.keep', subject: name, detail: { from: user.email } });
    } else await revokeTokenIn(sql, id, actor, lossOf(user, change));
  }
}

const lossOf = ({ email }: Row<'user'>, { role }: Change) =>
  role ? `Its owner ${email} now has the ${role} role` : `Its owner ${email} was removed`;

/** An admin who has signed in may be removed or demoted only if another admin can sign in. An invitation is not enough. */
async function requireAnotherAdmin(sql: Sql, { email, lastSignInAt }: Row<'user'>, hasSingleSignOn: boolean) {
  if (!(await hasAdmin(sql)))
    throw new Problem(409, `${email} is the last admin. Make someone else an admin first`);
  const accounts = { some: hasSingleSignOn ? {} : { providerId: 'credential' } };
  if (lastSignInAt && !(await sql.prisma.user.findFirst({ where: { role: 'admin', accounts } })))
    throw new Problem(
      409,
      `${email} is the only admin who can sign in. Wait until another admin has signed in`,
    );
}

/** Changes a user's role or removes them, with the links and tokens that their new rights do not allow. */
export const changeUser = ({ db }: Context, change: Change, issuer: Issuer): Promise<void> =>
  db.transaction(async (sql) => {
    const { id, role } = change;
    const { actor } = issuer;
    const callerId = await lockOwner(sql, issuer);
    const user = await requireUser(sql, id);
    if (role !== 'admin') await cancelLinks(sql, { ownerId: id }, actor, lossOf(user, change));
    await settleTokens(sql, user, change, callerId === id ? null : callerId, actor);
    if (role) {
      await setRole(sql, id, role);
      const detail = { from: user.role, to: role };
      await recordAudit(sql, { actor, action: 'user.change_role', subject: user.email, detail });
    } else {
      // Their sessions, password and links go with them.
      await sql.prisma.user.delete({ where: { id } });
      await recordAudit(sql, { actor, action: 'user.remove', subject: user.email });
    }
    if (user.role === 'admin') await requireAnotherAdmin(sql, user, change.hasSingleSignOn);
  });
