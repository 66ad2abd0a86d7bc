import type { Sql } from '@/lib/db/database';
import type { Context } from '@/lib/features/context';
import { hashToken } from './one-way';
import { countAttempt } from './queries';

const WINDOW_SECONDS = 300;

interface Limit {
  key: string;
  attempts: number;
  /** Setting a new password for this user resets the count. */
  email?: string;
}

/** Narrowest first: one address that keeps guessing is stopped before it can lock the account for everyone. */
export const passwordLimits = (address: string, email: string): Limit[] => [
  { key: `pair ${address} ${email}`, attempts: 5, email },
  { key: `address ${address}`, attempts: 30 },
  { key: `email ${email}`, attempts: 50, email },
];

/** Starting a single sign-on stores a row, so strangers must not be able to start any number. */
export const singleSignOnLimits = (address: string): Limit[] => [{ key: `oidc ${address}`, attempts: 300 }];

/** Counts an attempt before it is checked, so parallel guesses cannot slip past. Returns the seconds to wait, or 0. */
export async function admitAttempt({ db }: Context, limits: Limit[]): Promise<number> {
  for (const { key, attempts, email } of limits) {
    const counter = await countAttempt(db, hashToken(key), email ? hashToken(email) : null, WINDOW_SECONDS);
    if (counter.attempts > attempts) return counter.secondsLeft;
  }
  return 0;
}

export async function forgiveAttempt({ db }: Context, limits: Limit[]): Promise<void> {
  // One at a time, because two statements that each update several rows can deadlock.
  for (const { key } of limits) {
    const where = { key: hashToken(key), attempts: { gt: 0 } };
    await db.prisma.signInCounter.updateMany({ where, data: { attempts: { decrement: 1 } } });
  }
}

/** Guesses at an old password say nothing about a new one. */
export const liftLockout = (sql: Sql, email: string) =>
  sql.prisma.signInCounter.deleteMany({ where: { emailHash: hashToken(email) } });
