import { isIPv6 } from 'node:net';

/**
 * The address for the sign-in limits. Each trusted proxy appends one entry to X-Forwarded-For; anything before those
 * is the client's own claim. An IPv6 client usually has a whole /64 to itself, so a /64 counts as one address.
 */
export function clientAddress(
  peer: string,
  forwardedFor: string | string[] | undefined,
  proxyHops: number,
): string {
  const chain = [...(forwardedFor?.toString().split(',') ?? []), peer];
  const address = (chain[Math.max(0, chain.length - 1 - proxyHops)] ?? peer).trim().replace(/^::ffff:/i, '');
  if (!isIPv6(address)) return address.replace(/:\d+$/, '');
  const [head = [], tail = []] = address.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return `${groups.slice(0, 4).join(':')}::/64`;
}
