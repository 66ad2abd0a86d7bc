import type { Destination } from '@/lib/contracts/destinations';
import { Problem } from '@/lib/core/problem';
import type { Context } from '@/lib/features/context';
import { selectDestinations } from './queries';

/** An origin as people type it (`https://API.example.com:443/`) is the origin that calls are admitted under. */
export function destinationName(typed: string): string {
  const url = /^https?:\/\//i.test(typed) ? URL.parse(typed) : null;
  return url?.pathname === '/' ? url.origin : typed;
}

export async function findDestination({ db }: Context, typed: string): Promise<Destination> {
  const [destination] = await selectDestinations(db.reports, { name: destinationName(typed), limit: 1 });
  if (!destination) throw new Problem(404, `Nothing has been sent to a destination named "${typed}"`);
  return destination;
}
