import { randomUUID } from 'node:crypto';
import type { User } from '@/lib/contracts/access';
import type { Role } from '@/lib/contracts/route';
import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import type { Row } from '@/lib/db/prisma';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { withIsoTimes } from '@/lib/features/iso-times';

export type Person = Pick<Row<'user'>, 'name' | 'email' | 'role'>;

export const openPasswordLinks = () => ({ purpose: 'password', expiresAt: { gt: new Date(clock.now()) } });

export async function listUsers({ db }: Context): Promise<User[]> {
  const users = await db.prisma.user.findMany({
    omit: { emailVerified: true, image: true, updatedAt: true },
    include: { links: { where: openPasswordLinks() } },
    orderBy: { email: 'asc' },
  });
  return users.map(({ links: [link], ...user }) => ({
    ...withIsoTimes(user),
    passwordLink: link ? { createdBy: link.createdBy, expiresAt: link.expiresAt.toISOString() } : null,
  }));
}

export async function requireUser(sql: Sql, id: string) {
  const user = await sql.prisma.user.findUnique({ where: { id } });
  if (!user) throw new Problem(404, `There is no user with the id ${id}`);
  return user;
}

export async function addUser(sql: Sql, { name, email, role }: Person, actor: string): Promise<string> {
  const id = randomUUID();
  const now = new Date(clock.now());
  const data = { id, name, email, role, createdAt: now, updatedAt: now };
  const { count } = await sql.prisma.user.createMany({ data, skipDuplicates: true });
  if (count === 0) throw Problem.of([{ path: 'email', message: 'belongs to another user' }], 409);
  await recordAudit(sql, { actor, action: 'user.add', subject: email, detail: { role } });
  return id;
}

export const setRole = (sql: Sql, id: string, role: Role) =>
  sql.prisma.user.updateMany({ where: { id }, data: { role, updatedAt: new Date(clock.now()) } });
