import { hkdfSync } from 'node:crypto';
import { prismaAdapter } from 'better-auth/adapters/prisma';
import type { BetterAuthOptions } from 'better-auth/minimal';
import { API_BASE } from '@/lib/contracts/route';
import { clock } from '@/lib/core/clock';
import type { Context } from '@/lib/features/context';

/**
 * The library's own HTTP handler is never mounted. Our routes call it, so the route list is all that can be
 * reached, and one set of guards and limits covers it.
 */
export function authOptions({ db, log, secretKey }: Context, url: string) {
  const derive = (purpose: string, bytes: number) =>
    Buffer.from(hkdfSync('sha256', secretKey, '', purpose, bytes)).toString('hex');
  async function recordSignIn({ userId }: { userId: string }) {
    await db.prisma.user.updateMany({ where: { id: userId }, data: { lastSignInAt: new Date(clock.now()) } });
  }
  return {
    baseURL: url,
    basePath: `${API_BASE}/auth`,
    secret: derive('sessions', 32),
    database: prismaAdapter(db.prisma, { provider: 'postgresql' }),
    telemetry: { enabled: false },
    logger: {
      level: 'error',
      log: (_level, message, err: unknown) => log.warn({ err }, `sign-in: ${message}`),
    },
    emailAndPassword: { enabled: true, disableSignUp: true },
    user: { additionalFields: { role: { type: 'string', input: false } } },
    // Cookies ignore ports, so two installations on one host would otherwise sign each other out.
    advanced: { cookiePrefix: `seawall-${derive('cookie name', 4)}` },
    databaseHooks: { session: { create: { after: recordSignIn } } },
  } satisfies BetterAuthOptions;
}
