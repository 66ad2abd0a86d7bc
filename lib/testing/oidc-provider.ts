import { generateKeyPairSync, sign, type KeyObject } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import Provider from 'oidc-provider';
import { finishOidcSignIn } from '@/lib/contracts/access';
import { API_BASE } from '@/lib/contracts/route';

type Claims = Record<string, unknown>;

/** Someone who signs in at the provider, and what it says about them in each place. */
export interface Visitor {
  sub: string;
  idToken?: Claims;
  userInfo?: Claims;
  /** They decline to sign in. */
  refuses?: boolean;
  /** What no honest provider does: claims that replace its own in each place, or a signature by another key. */
  forged?: { idToken?: Claims; userInfo?: Claims; wrongKey?: boolean };
}

const CLIENT = { client_id: 'seawall', client_secret: 'a secret/with+signs' };
const TTL_SECONDS = 600;

const newKey = () => generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;

function resign(token: string, claims: Claims | undefined, key: KeyObject): string {
  const [header, payload = ''] = token.split('.');
  const changed = { ...(JSON.parse(Buffer.from(payload, 'base64url').toString()) as Claims), ...claims };
  const signed = `${header}.${Buffer.from(JSON.stringify(changed)).toString('base64url')}`;
  const signature = sign('sha256', Buffer.from(signed), { key, dsaEncoding: 'ieee-p1363' });
  return `${signed}.${signature.toString('base64url')}`;
}

/** The oidc-provider package on loopback. In place of a login page, whoever arrives is signed in as `visitor`. */
export async function startOidcProvider() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const key = newKey();
  const redirectUris: string[] = [];

  function createProvider(): Provider {
    const provider = new Provider(issuer, {
      clients: [{ ...CLIENT, redirect_uris: redirectUris, id_token_signed_response_alg: 'ES256' }],
      jwks: { keys: [key.export({ format: 'jwk' })] },
      cookies: { keys: ['a key for tests'] },
      claims: { email: ['email', 'email_verified'], profile: ['name', 'role'] },
      conformIdTokenClaims: false,
      features: { devInteractions: { enabled: false } },
      ttl: Object.fromEntries(
        ['AccessToken', 'Grant', 'IdToken', 'Interaction', 'Session'].map((name) => [name, TTL_SECONDS]),
      ),
      findAccount: (_call, sub) => ({
        accountId: sub,
        claims: (use) => ({
          sub,
          ...(use === 'id_token' ? controls.visitor.idToken : controls.visitor.userInfo),
        }),
      }),
    });
    provider.use(async (call, next) => {
      await next();
      const { forged } = controls.visitor;
      const body = call.body as Claims & { id_token: string };
      if (!forged || call.status !== 200) return;
      if (call.path === '/me') Object.assign(body, forged.userInfo);
      if (call.path === '/token')
        body.id_token = resign(body.id_token, forged.idToken, forged.wrongKey ? newKey() : key);
    });
    return provider;
  }

  async function signIn(provider: Provider, request: IncomingMessage, response: ServerResponse) {
    const { sub: accountId, refuses } = controls.visitor;
    if (refuses) return provider.interactionFinished(request, response, { error: 'access_denied' });
    const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
    grant.addOIDCScope('openid email profile');
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  }

  const controls = {
    visitor: { sub: 'nobody' } as Visitor,
    env: {
      SEAWALL_OIDC_ISSUER: issuer,
      SEAWALL_OIDC_CLIENT_ID: CLIENT.client_id,
      SEAWALL_OIDC_CLIENT_SECRET: CLIENT.client_secret,
    },
    /** Registers the callback of the Seawall at `url`, whose address is known only after the provider's. */
    register(url: string) {
      redirectUris.push(`${url}${API_BASE}${finishOidcSignIn.path}`);
      const provider = createProvider();
      const serve = provider.callback();
      server.removeAllListeners('request').on('request', (request, response) => {
        void (request.url?.startsWith('/interaction/')
          ? signIn(provider, request, response)
          : serve(request, response));
      });
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
  return controls;
}
