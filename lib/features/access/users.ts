import type { User } from '@/lib/contracts/access';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { selectPasswordLinks } from './queries/links';
import { insertUser, selectUser, selectUsers, type Person } from './queries/users';

export async function listUsers({ db }: Context): Promise<User[]> {
  const links = new Map(
    (await selectPasswordLinks(db)).map(({ userId, createdBy, expiresAt }) => [
      userId,
      { createdBy, expiresAt: expiresAt.toISOString() },
    ]),
  );
  return (await selectUsers(db)).map((user) => ({
    ...user,
    createdAt: user.createdAt.toISOString(),
    lastSignInAt: user.lastSignInAt?.toISOString() ?? null,
    passwordLink: links.get(user.id) ?? null,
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
