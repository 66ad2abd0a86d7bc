import { email as emailAddress } from '@/lib/contracts/access';
import { API_BASE } from '@/lib/contracts/route';
import { Problem } from '@/lib/core/problem';
import { readInstallation } from '@/lib/db/access/installation';
import { insertLink, takeLink, type LinkPurpose } from '@/lib/db/access/links';
import { hasAdmin, selectUser, updateRole, type Person } from '@/lib/db/access/users';
import { ACTORS, recordAudit } from '@/lib/db/audit';
import type { Sql } from '@/lib/db/database';
import type { Context } from '../context';
import { hashToken, randomToken } from './one-way';
import { addUser, requireUser } from './users';

/** These need the database alone, so that the CLI can call them without starting an engine. */
type Store = Pick<Context, 'db'>;

/** After `#`, a token stays out of proxies' logs, and a chat program's preview cannot use it up. */
const LINKS: Record<LinkPurpose, { prefix: string; hours: number; remedy: string }> = {
  'set-up': { prefix: '/set-up#', hours: 24, remedy: 'While there is no admin, each start prints a new one' },
  password: { prefix: '/set-password#', hours: 72, remedy: 'Ask an admin for a new one' },
  'sign-in': { prefix: `${API_BASE}/auth/link/`, hours: 24, remedy: 'Start the demo again for a new one' },
};

export const spentLink = (purpose: LinkPurpose) =>
  new Problem(410, `This link has been used or has expired. ${LINKS[purpose].remedy}`);

export async function readConsoleUrl(sql: Sql): Promise<string> {
  const url = (await readInstallation(sql))?.consoleUrl;
  if (!url) throw new Problem(409, 'No server has run on this database yet. Start one first');
  return url;
}

async function issueLink(sql: Sql, purpose: LinkPurpose, userId: string | null): Promise<string> {
  const { prefix, hours } = LINKS[purpose];
  const token = randomToken();
  await insertLink(sql, { hash: hashToken(token), purpose, userId, hours });
  return `${await readConsoleUrl(sql)}${prefix}${token}`;
}

export const needsSetUp = async ({ db }: Store) => !(await hasAdmin(db));

/** Null once there is an admin. */
export async function createSetUpLink(store: Store): Promise<string | null> {
  return (await needsSetUp(store)) ? issueLink(store.db, 'set-up', null) : null;
}

export const inviteUser = ({ db }: Store, person: Person, actor: string) =>
  db.transaction(async (sql) => {
    const id = await addUser(sql, person, actor);
    return { id, link: await issueLink(sql, 'password', id) };
  });

export const createPasswordLink = ({ db }: Store, id: string, actor: string) =>
  db.transaction(async (sql) => {
    const { email } = await requireUser(sql, id);
    await recordAudit(sql, { actor, action: 'user.password_link', subject: email });
    return issueLink(sql, 'password', id);
  });

async function ensureUser(sql: Sql, person: Person, actor: string): Promise<string> {
  const user = await selectUser(sql, 'email', person.email);
  if (!user) return addUser(sql, person, actor);
  await updateRole(sql, user.id, person.role);
  return user.id;
}

/** For the demo: a link that signs this person in once, and adds them if need be. */
export const createSignInLink = ({ db }: Store, person: Person) =>
  db.transaction(async (sql) => issueLink(sql, 'sign-in', await ensureUser(sql, person, 'demo')));

/** Gives the id of the user to sign in. */
export async function followSignInLink({ db }: Store, token: string): Promise<string | undefined> {
  return (await takeLink(db, hashToken(token), 'sign-in'))?.userId ?? undefined;
}

/** For whoever can reach the database: makes this address an admin, and gives a link to choose its password. */
export async function recoverAdmin({ db }: Store, address: string): Promise<string> {
  const { data: email } = emailAddress.safeParse(address);
  if (!email) throw new Problem(400, `${address} is not an email address`);
  const actor = ACTORS.commandLine;
  return db.transaction(async (sql) => {
    const id = await ensureUser(sql, { name: email, email, role: 'admin' }, actor);
    await recordAudit(sql, { actor, action: 'user.recover_admin', subject: email });
    return issueLink(sql, 'password', id);
  });
}
