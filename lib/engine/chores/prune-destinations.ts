import { pruneDestinations } from '@/lib/db/destinations/prune';
import type { Chore } from './chore';

export const pruneDestinationsChore: Chore = {
  name: 'prune-destinations',
  everyMs: 60_000,
  run: ({ db }) => pruneDestinations(db),
};
