import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import type { LookupFunction } from 'node:net';
import { notPublicError } from './public-address';

/** Lookups share a few threads, so a thousand for one slow name would hold up every other destination. */
const underWay = new Map<string, Promise<LookupAddress[]>>();

/** The socket connects to the very addresses checked here, so a name cannot change its answer in between. */
export function lookupAmong(isAllowed: (address: string) => boolean): LookupFunction {
  return (hostname, options, callback) => {
    let answer = underWay.get(hostname);
    if (!answer) {
      answer = lookup(hostname, { ...options, all: true }).finally(() => underWay.delete(hostname));
      underWay.set(hostname, answer);
    }
    answer.then(
      (found) => {
        const addresses = found.filter(({ address }) => isAllowed(address));
        // `autoSelectFamily` always asks for the whole list.
        callback(addresses.length ? null : notPublicError(), addresses);
      },
      (error: Error) => callback(error, []),
    );
  };
}
