import { randomUUID } from 'node:crypto';
import type { Role } from '@/lib/contracts/route';
import type { Sql } from '@/lib/db/database';

export interface Person {
  name: string;
  email: string;
  role: Role;
}

export interface UserRow extends Person {
  id: string;
  createdAt: Date;
  lastSignInAt: Date | null;
}

const COLUMNS = 'id, name, email, role, created_at as "createdAt", last_sign_in_at as "lastSignInAt"';

export const selectUsers = (sql: Sql) => sql.query<UserRow>(`select ${COLUMNS} from app_user order by email`);

export async function selectUser(sql: Sql, by: 'id' | 'email', value: string) {
  const [user] = await sql.query<UserRow>(`select ${COLUMNS} from app_user where ${by} = $1`, [value]);
  return user;
}

/** Makes changes to who has access take turns, until the transaction ends. Reads go on. */
export async function lockUsers(sql: Sql): Promise<void> {
  await sql.query('lock table app_user in share row exclusive mode');
}

export async function hasAdmin(sql: Sql): Promise<boolean> {
  return (await sql.query(`select from app_user where role = 'admin' limit 1`)).length > 0;
}

export async function hasAdminWhoCanSignIn(sql: Sql, hasSingleSignOn: boolean): Promise<boolean> {
  const admins = await sql.query(
    `select from app_user join account on user_id = app_user.id
     where role = 'admin' and (provider_id = 'credential' or $1) limit 1`,
    [hasSingleSignOn],
  );
  return admins.length > 0;
}

/** Gives the new id, or nothing if the email is taken. */
export async function insertUser(sql: Sql, { name, email, role }: Person): Promise<string | undefined> {
  const [user] = await sql.query<{ id: string }>(
    'insert into app_user (id, name, email, role) values ($1, $2, $3, $4) on conflict do nothing returning id',
    [randomUUID(), name, email, role],
  );
  return user?.id;
}

export async function updateRole(sql: Sql, id: string, role: Role): Promise<void> {
  await sql.query('update app_user set role = $2, updated_at = now() where id = $1', [id, role]);
}

/** Their sessions, password and links go with them. */
export async function deleteUser(sql: Sql, id: string): Promise<void> {
  await sql.query('delete from app_user where id = $1', [id]);
}

export async function recordSignIn(sql: Sql, id: string): Promise<void> {
  await sql.query('update app_user set last_sign_in_at = now() where id = $1', [id]);
}

export async function selectPasswordHash(sql: Sql, userId: string): Promise<string | undefined> {
  const [account] = await sql.query<{ password: string }>(
    `select password from account where provider_id = 'credential' and account_id = $1`,
    [userId],
  );
  return account?.password;
}

/** Ends every session and link of the user, since whoever knew the old password may hold one. */
export async function replacePassword(sql: Sql, userId: string, hash: string): Promise<void> {
  await sql.query(
    `with sessions as (delete from session where user_id = $2),
          links as (delete from access_link where user_id = $2)
     insert into account (id, provider_id, account_id, user_id, password) values ($1, 'credential', $2, $2, $3)
     on conflict (provider_id, account_id) do update set password = $3, updated_at = now()`,
    [randomUUID(), userId, hash],
  );
}
