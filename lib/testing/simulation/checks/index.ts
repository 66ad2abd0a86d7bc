import type { Check } from './check';
import { routingIsNeverStale } from './deploys';
import { nothingIsStuck, noUnexpectedError } from './health';
import { countsAreTrue, previewsAreTrue, recoveryCountsAreTrue } from './numbers';
import { recoveriesAreKept, runsAreKept, signalsAreKept, timersAreNotEarly } from './receipts';
import { nothingUnderAbandonedRuns, treesFollowTheModel } from './trees';
import { effectsAreTrue, journalThenSend, noWriteTwice, startOverRepeatsNothing } from './writes';

export const CHECKS: Check[] = [
  noWriteTwice,
  startOverRepeatsNothing,
  nothingUnderAbandonedRuns,
  signalsAreKept,
  nothingIsStuck,
  runsAreKept,
  recoveriesAreKept,
  previewsAreTrue,
  countsAreTrue,
  recoveryCountsAreTrue,
  journalThenSend,
  effectsAreTrue,
  timersAreNotEarly,
  routingIsNeverStale,
  treesFollowTheModel,
  noUnexpectedError,
];
