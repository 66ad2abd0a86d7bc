import { email as emailAddress, type LinkPurpose } from '@/lib/contracts/access';
import { API_BASE } from '@/lib/contracts/route';
import { clock } from '@/lib/core/clock';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { ACTORS, recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { readInstallation } from '@/lib/features/installation';
import { lockOwner, type Issuer } from './issuer';
import { hashToken, randomToken } from './one-way';
import { hasAdmin, insertLink, type NewLink } from './queries';
import { addUser, openPasswordLinks, type Person, requireUser, setRole } from './users';

/** This file's functions need only the database, so the CLI can call them without starting an engine. */
type Store = Pick<Context, 'db'>;

/** After `#`, a token stays out of proxies' logs, and a chat program's preview cannot use it up. */
const LINKS: Record<LinkPurpose, { prefix: string; hours: number; remedy: string }> = {
  'set-up': { prefix: '/set-up#', hours: 24, remedy: 'While there is no admin, each start prints a new one' },
  password: { prefix: '/set-password#', hours: 72, remedy: 'Ask an admin for a new one' },
  'sign-in': { prefix: `${API_BASE}/auth/link/`, hours: 24, remedy: 'Start the demo again for a new one' },
};

export const spentLink = (purpose: LinkPurpose) =>
  new Problem(410, `This link has been used, was cancelled or has expired. ${LINKS[purpose].remedy}`);

export const adminExists = () => new Problem(410, 'An admin already exists. Sign in instead');

export async function readConsoleUrl(sql: Sql): Promise<string> {
  const url = (await readInstallation(sql))?.consoleUrl;
  if (!url) throw new Problem(409, 'No server has run on this database yet. Start one first');
  return url;
}

async function issueLink(sql: Sql, link: NewLink): Promise<string> {
  const { prefix, hours } = LINKS[link.purpose];
  const token = randomToken();
  await insertLink(sql, { ...link, hash: hashToken(token), hours });
  return `${await readConsoleUrl(sql)}${prefix}${token}`;
}

export const needsSetUp = async ({ db }: Store) => !(await hasAdmin(db));

/** Null once there is an admin. */
export async function createSetUpLink(store: Store): Promise<string | null> {
  return (await needsSetUp(store))
    ? issueLink(store.db, { purpose: 'set-up', userId: null, createdBy: ACTORS.seawall })
    : null;
}

const findUsableLink = (sql: Sql, purpose: LinkPurpose, token: string) =>
  sql.prisma.accessLink.findUnique({
    where: { hash: hashToken(token), purpose, expiresAt: { gt: new Date(clock.now()) } },
    include: { user: true },
  });

/** When two requests delete the same link, only one gets true. */
const deleteLink = async (sql: Sql, hash: string) =>
  (await sql.prisma.accessLink.deleteMany({ where: { hash } })).count > 0;

/** Uses the link up. Returns null if it no longer works. */
export async function takeLink(sql: Sql, purpose: LinkPurpose, token: string) {
  const link = await findUsableLink(sql, purpose, token);
  return link && (await deleteLink(sql, link.hash)) ? link : null;
}

/** Says whom a link is for. Throws if it no longer works. */
export async function checkLink(store: Store, purpose: LinkPurpose, token: string) {
  const link = await findUsableLink(store.db, purpose, token);
  if (!link) throw spentLink(purpose);
  if (purpose === 'set-up' && !(await needsSetUp(store))) throw adminExists();
  return { email: link.user?.email ?? null };
}

export const inviteUser = ({ db }: Store, person: Person, issuer: Issuer) =>
  db.transaction(async (sql) => {
    const { actor } = issuer;
    const ownerId = await lockOwner(sql, issuer);
    const id = await addUser(sql, person, actor);
    return { id, link: await issueLink(sql, { purpose: 'password', userId: id, createdBy: actor, ownerId }) };
  });

export const createPasswordLink = ({ db }: Store, userId: string, issuer: Issuer) =>
  db.transaction(async (sql) => {
    const { actor } = issuer;
    const ownerId = await lockOwner(sql, issuer);
    const { email } = await requireUser(sql, userId);
    await recordAudit(sql, { actor, action: 'user.password_link', subject: email });
    return issueLink(sql, { purpose: 'password', userId, createdBy: actor, ownerId });
  });

/** Deletes the open password links that match, with an audit entry for each. Says whether there were any. */
export async function cancelLinks(
  sql: Sql,
  match: { userId: string } | { ownerId: string } | { createdBy: string },
  actor: string,
  reason?: string,
): Promise<boolean> {
  const where = { ...openPasswordLinks(), ...match };
  let hasCancelled = false;
  for (const { hash, user } of await sql.prisma.accessLink.findMany({ where, include: { user: true } })) {
    if (!user || !(await deleteLink(sql, hash))) continue;
    await recordAudit(sql, { actor, action: 'user.cancel_link', subject: user.email, reason });
    hasCancelled = true;
  }
  return hasCancelled;
}

export const cancelPasswordLink = ({ db }: Store, userId: string, actor: string) =>
  db.transaction(async (sql) => {
    const { email } = await requireUser(sql, userId);
    if (!(await cancelLinks(sql, { userId }, actor)))
      throw new Problem(404, `${email} has no open link. It was used, or has expired`);
  });

async function ensureUser(sql: Sql, person: Person, actor: string): Promise<string> {
  const user = await sql.prisma.user.findUnique({ where: { email: person.email } });
  if (!user) return addUser(sql, person, actor);
  await setRole(sql, user.id, person.role);
  return user.id;
}

/** For the demo: a link that signs this person in once, and adds them if need be. */
export const createSignInLink = ({ db }: Store, person: Person) =>
  db.transaction(async (sql) => {
    const userId = await ensureUser(sql, person, 'demo');
    return issueLink(sql, { purpose: 'sign-in', userId, createdBy: 'demo' });
  });

/** For whoever can reach the database: makes this address an admin, and gives a link to choose its password. */
export async function recoverAdmin({ db }: Store, address: string): Promise<string> {
  const { data: email } = emailAddress.safeParse(address);
  if (!email) throw new Problem(400, `${address} is not an email address`);
  const actor = ACTORS.commandLine;
  return db.transaction(async (sql) => {
    const id = await ensureUser(sql, { name: email, email, role: 'admin' }, actor);
    await recordAudit(sql, { actor, action: 'user.recover_admin', subject: email });
    return issueLink(sql, { purpose: 'password', userId: id, createdBy: actor });
  });
}
