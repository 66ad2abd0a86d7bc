import { createHash, generateKeyPairSync, randomUUID, sign } from 'node:crypto';
import { startDestination } from './destination';

const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
const newKeys = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });

/** A loopback OpenID provider with the code flow and PKCE. Whoever visits is signed in with `claims`. */
export async function startOidcProvider() {
  const server = await startDestination(404);
  const { publicKey, privateKey } = newKeys();
  const client = { id: 'seawall', secret: 'client-secret' };
  const grants = new Map<string, URLSearchParams>();
  const provider = {
    claims: {} as Record<string, unknown>,
    signsWithWrongKey: false,
    server,
    env: {
      SEAWALL_OIDC_ISSUER: server.url,
      SEAWALL_OIDC_CLIENT_ID: client.id,
      SEAWALL_OIDC_CLIENT_SECRET: client.secret,
    },
  };

  function idToken(nonce: string | null): string {
    const iat = Math.floor(Date.now() / 1000);
    const claims = { iss: server.url, aud: client.id, iat, exp: iat + 300, nonce, ...provider.claims };
    const signed = `${encode({ alg: 'ES256', kid: 'key' })}.${encode(claims)}`;
    const key = provider.signsWithWrongKey ? newKeys().privateKey : privateKey;
    return `${signed}.${sign('sha256', Buffer.from(signed), { key, dsaEncoding: 'ieee-p1363' }).toString('base64url')}`;
  }

  const authorize = server.on('/authorize', ({ url }) => {
    const asked = new URL(url, server.url).searchParams;
    const code = randomUUID();
    grants.set(code, asked);
    const answer = new URLSearchParams({ code, state: asked.get('state') ?? '' });
    return { status: 302, headers: { location: `${asked.get('redirect_uri')}?${answer}` } };
  });

  const token = server.on('/token', ({ body }) => {
    const {
      code = '',
      code_verifier: verifier = '',
      client_secret: secret,
    } = Object.fromEntries(new URLSearchParams(body));
    const asked = grants.get(code);
    grants.delete(code);
    const challenge = createHash('sha256').update(verifier).digest('base64url');
    if (asked?.get('code_challenge') !== challenge || secret !== client.secret) return 400;
    return {
      json: {
        token_type: 'Bearer',
        access_token: 'provider-access-token',
        id_token: idToken(asked.get('nonce')),
      },
    };
  });

  server.on('/.well-known/openid-configuration', {
    json: {
      issuer: server.url,
      authorization_endpoint: authorize,
      token_endpoint: token,
      jwks_uri: server.on('/keys', {
        body: JSON.stringify({ keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'key' }] }),
      }),
      id_token_signing_alg_values_supported: ['ES256'],
    },
  });
  return provider;
}
