import { z } from 'zod';

const PROVIDER_TIMEOUT_MS = 10_000;

const claims = z.object({
  sub: z.string(),
  name: z.string().nullish(),
  email: z.string().nullish(),
  // Amazon Cognito sends it as text.
  email_verified: z.union([z.boolean(), z.stringbool()]).nullish(),
});
type Claims = z.infer<typeof claims>;

const discovery = z.object({ userinfo_endpoint: z.string().optional() });

async function fetchJson(url: string, headers?: HeadersInit): Promise<unknown> {
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(PROVIDER_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.json();
}

async function fetchUserInfo(discoveryUrl: string, accessToken: string): Promise<Claims | undefined> {
  const url = discovery.parse(await fetchJson(discoveryUrl)).userinfo_endpoint;
  return url ? claims.parse(await fetchJson(url, { authorization: `Bearer ${accessToken}` })) : undefined;
}

/**
 * Reads who signed in from an ID token that is already verified. A provider may omit the email from that token or, as
 * Okta does, `email_verified`. We then take both from its UserInfo endpoint, so that they describe the same address.
 */
export async function readIdentity(
  { idToken, accessToken = '' }: { idToken?: string; accessToken?: string },
  { discoveryUrl, trustEmail }: { discoveryUrl: string; trustEmail: boolean },
) {
  const payload = idToken?.split('.')[1];
  if (!payload) throw new Error('The provider sent no ID token');
  const inToken = claims.parse(JSON.parse(Buffer.from(payload, 'base64url').toString()));
  const isComplete = inToken.email && (trustEmail || inToken.email_verified != null);
  const userInfo = isComplete ? undefined : await fetchUserInfo(discoveryUrl, accessToken);
  if (userInfo && userInfo.sub !== inToken.sub)
    throw new Error('UserInfo and the ID token name different people');
  const { email, email_verified: isVerified } = userInfo?.email ? userInfo : inToken;
  return {
    sub: inToken.sub,
    name: userInfo?.name ?? inToken.name ?? undefined,
    email,
    emailVerified: trustEmail || isVerified === true,
  };
}
