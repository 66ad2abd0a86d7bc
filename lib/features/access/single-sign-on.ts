import { APIError, isAPIError } from 'better-auth/api';
import { betterAuth } from 'better-auth/minimal';
import { genericOAuth, type GenericOAuthConfig } from 'better-auth/plugins/generic-oauth';
import { Problem } from '@/lib/core/problem';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { authOptions } from './auth-options';
import type { OidcConfig } from './config';
import { readIdentity } from './identity';

const PROVIDER = 'oidc';

function createAuth(
  context: Context,
  { issuer, defaultRole: role, trustEmail, ...client }: OidcConfig,
  url: string,
) {
  const options = authOptions(context, url);
  const issuerUrl = issuer.replace(/\/$/, '');
  const discoveryUrl = `${issuerUrl}/.well-known/openid-configuration`;
  const provider = {
    ...client,
    providerId: PROVIDER,
    discoveryUrl,
    scopes: ['openid', 'email', 'profile'],
    requireIdTokenVerification: true,
    disableSignUp: !role,
    // A subject is unique only within its issuer, and many providers simply count from 1.
    accountSubject: ({ profile }) => `${issuerUrl} ${profile.sub}`,
    getUserInfo: (tokens) =>
      readIdentity(tokens, { discoveryUrl, trustEmail }).catch((err: unknown) => {
        context.log.warn({ err }, 'sign-in: the provider did not say who signed in');
        return null;
      }),
  } satisfies GenericOAuthConfig;
  return betterAuth({
    ...options,
    user: { additionalFields: { role: { type: 'string', input: false, defaultValue: role } } },
    plugins: [genericOAuth({ config: [provider] })],
    onAPIError: { errorURL: '/sign-in' },
    account: { updateAccountOnSignIn: false },
    databaseHooks: {
      ...options.databaseHooks,
      // Only the identity is wanted: the provider's tokens would be one more thing to steal.
      account: {
        create: { before: async () => ({ data: { accessToken: null, refreshToken: null, idToken: null } }) },
      },
      user: {
        create: {
          before: async ({ name, email, emailVerified }) => {
            if (!emailVerified) throw new APIError('FORBIDDEN', { code: 'account_not_linked' });
            return { data: { name: name || email } };
          },
          after: ({ email }) =>
            recordAudit(context.db, { actor: email, action: 'user.join', subject: email, detail: { role } }),
        },
      },
    },
  });
}

/**
 * Has its own instance of the auth library, made on first use. The library reads the provider's discovery document
 * before it does anything else, and passwords and sessions must keep working while the provider hangs.
 */
export class SingleSignOn {
  private auth?: ReturnType<typeof createAuth>;

  constructor(
    private readonly context: Context,
    private readonly oidc: OidcConfig,
    private readonly url: string,
  ) {}

  private get api() {
    return (this.auth ??= createAuth(this.context, this.oidc, this.url)).api;
  }

  async start(next: string): Promise<{ url: string; cookies: string[] }> {
    try {
      const body = { provider: PROVIDER, callbackURL: next, disableRedirect: true };
      const { headers, response } = await this.api.signInSocial({ body, returnHeaders: true });
      return { url: response.url ?? '', cookies: headers.getSetCookie() };
    } catch (error) {
      if (!isAPIError(error) || error.status !== 'NOT_FOUND') throw error;
      throw new Problem(
        502,
        `The sign-in provider at ${this.oidc.issuer} gave no usable OpenID configuration`,
      );
    }
  }

  /** Leads to the page first asked for, or to `/sign-in?error=CODE`. */
  async finish(query: Record<string, string>, cookie = ''): Promise<{ location: string; cookies: string[] }> {
    const { headers } = await this.api.callbackOAuth({
      method: 'GET',
      params: { id: PROVIDER },
      query,
      headers: new Headers({ cookie }),
      asResponse: true,
    });
    return { location: headers.get('location') ?? '/sign-in?error=failed', cookies: headers.getSetCookie() };
  }
}
