import type { User } from '@/lib/contracts/access';
import type { Role } from '@/lib/contracts/route';
import { Problem } from '@/lib/core/problem';
import {
  deleteUser,
  hasAdmin,
  insertUser,
  lockUsers,
  selectUser,
  selectUsers,
  updateRole,
  type Person,
} from '@/lib/db/access/users';
import { recordAudit } from '@/lib/db/audit';
import type { Sql } from '@/lib/db/database';
import type { Context } from '../context';

export async function listUsers({ db }: Context): Promise<User[]> {
  return (await selectUsers(db)).map((user) => ({
    ...user,
    createdAt: user.createdAt.toISOString(),
    lastSignInAt: user.lastSignInAt?.toISOString() ?? null,
  }));
}

export async function requireUser(sql: Sql, id: string) {
  const user = await selectUser(sql, 'id', id);
  if (!user) throw new Problem(404, `There is no user with the id ${id}`);
  return user;
}

export async function addUser(sql: Sql, person: Person, actor: string): Promise<string> {
  const id = await insertUser(sql, person);
  if (!id) throw Problem.of([{ path: 'email', message: 'belongs to another user' }], 409);
  await recordAudit(sql, { actor, action: 'user.add', subject: person.email, detail: { role: person.role } });
  return id;
}

/** Makes the change, unless it would leave no admin. */
function changeUser({ db }: Context, id: string, change: (sql: Sql, user: Person) => Promise<void>) {
  return db.transaction(async (sql) => {
    await lockUsers(sql);
    const user = await requireUser(sql, id);
    await change(sql, user);
    if (user.role === 'admin' && !(await hasAdmin(sql))) {
      throw new Problem(409, `${user.email} is the last admin. Make someone else an admin first`);
    }
  });
}

export const changeRole = (context: Context, id: string, role: Role, actor: string) =>
  changeUser(context, id, async (sql, user) => {
    await updateRole(sql, id, role);
    const detail = { from: user.role, to: role };
    await recordAudit(sql, { actor, action: 'user.change_role', subject: user.email, detail });
  });

export const removeUser = (context: Context, id: string, actor: string) =>
  changeUser(context, id, async (sql, user) => {
    await deleteUser(sql, id);
    await recordAudit(sql, { actor, action: 'user.remove', subject: user.email });
  });
