import type { IncomingHttpHeaders } from 'node:http';
import { Problem } from '@/lib/core/problem';

/**
 * Refuses a write that a browser made for another site, with or without a session. Browsers say where a
 * request came from in headers that a page cannot set; other clients send neither, and carry no ambient cookie.
 */
export function refuseCrossSite(headers: IncomingHttpHeaders, consoleUrl: string): void {
  const { origin, host, 'sec-fetch-site': site } = headers;
  if (origin === consoleUrl || (!origin && !site)) return;
  const originHost = origin && URL.parse(origin)?.host;
  // The console's own host under another scheme is a plain-HTTP page, which anyone on the network can forge.
  const isOwnHost = originHost === host && originHost !== new URL(consoleUrl).host;
  const sameOrigin = site ? site === 'same-origin' : isOwnHost;
  if (!sameOrigin) {
    throw new Problem(403, 'This request came from another site. Behind a proxy, set SEAWALL_PUBLIC_URL');
  }
}
