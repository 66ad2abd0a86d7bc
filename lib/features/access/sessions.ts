import type { IncomingHttpHeaders } from 'node:http';
import { createAuthEndpoint, isAPIError } from 'better-auth/api';
import { setSessionCookie } from 'better-auth/cookies';
import { betterAuth } from 'better-auth/minimal';
import { z } from 'zod';
import type { Role } from '@/lib/contracts/route';
import { Problem } from '@/lib/core/problem';
import type { Context } from '@/lib/features/context';
import type { ServerRequest } from '@/lib/features/server-request';
import { authOptions } from './auth-options';
import type { Caller } from './caller';
import type { AccessConfig } from './config';
import { SingleSignOn } from './single-sign-on';

/** For a user who has proved who they are some other way, such as a one-time link. */
const openSession = createAuthEndpoint.serverOnly(
  { method: 'POST', body: z.object({ userId: z.string() }) },
  async (call) => {
    const { internalAdapter } = call.context;
    const user = await internalAdapter.findUserById(call.body.userId);
    if (!user) throw new Problem(404, 'This user has been removed');
    await setSessionCookie(call, { user, session: await internalAdapter.createSession(user.id) });
  },
);

const createAuth = (context: Context, url: string) =>
  betterAuth({ ...authOptions(context, url), plugins: [{ id: 'links', endpoints: { openSession } }] });

const cookiesOf = ({ cookie = '' }: IncomingHttpHeaders) => new Headers({ cookie });

/** Browser sessions. The methods that open or end a session return the cookies to set. */
export class Sessions {
  private readonly api: ReturnType<typeof createAuth>['api'];
  readonly singleSignOn: SingleSignOn | undefined;

  constructor(context: Context, { oidc }: AccessConfig, url: string) {
    this.api = createAuth(context, url).api;
    this.singleSignOn = oidc && new SingleSignOn(context, oidc, url);
  }

  async identify(request: ServerRequest): Promise<Caller | undefined> {
    const found = await this.api.getSession({ headers: cookiesOf(request.headers), returnHeaders: true });
    const renewed = found.headers.getSetCookie();
    if (renewed.length > 0) request.renewedCookies = renewed;
    if (!found.response) return undefined;
    const { id, name, email, role } = found.response.user;
    return { id: `user ${id}`, userId: id, name, email, actor: email, role: role as Role, scopes: null };
  }

  /** Undefined if the email or the password is wrong. */
  async signIn(email: string, password: string): Promise<string[] | undefined> {
    try {
      const { headers } = await this.api.signInEmail({ body: { email, password }, returnHeaders: true });
      return headers.getSetCookie();
    } catch (error) {
      if (isAPIError(error) && error.statusCode < 500) return undefined;
      throw error;
    }
  }

  async open(userId: string): Promise<string[]> {
    const { headers } = await this.api.openSession({ body: { userId }, returnHeaders: true });
    return headers.getSetCookie();
  }

  async signOut(request: IncomingHttpHeaders): Promise<string[]> {
    const { headers } = await this.api.signOut({ headers: cookiesOf(request), returnHeaders: true });
    return headers.getSetCookie();
  }
}
