import type { RecoveryPreview } from '@/lib/contracts/recoveries';
import { selectRestrictions } from '@/lib/engine/admission/queries';
import type { Context } from '@/lib/features/context';

/** For a destination whose limit is not known, and for the engine itself. */
const ASSUMED_SENDS_PER_SECOND = 200;
const RUNS_PER_SECOND = 2000;

/** Destinations work side by side, so the slowest one decides. */
export async function estimateSeconds(
  { db }: Context,
  runs: number,
  calls: RecoveryPreview['calls'],
): Promise<number> {
  const restrictions = await selectRestrictions(db.reports);
  const rates = new Map(restrictions.map(({ name, cutRate, maxRate }) => [name, cutRate ?? maxRate]));
  const seconds = calls.map(
    ({ destination, count }) => count / (rates.get(destination) ?? ASSUMED_SENDS_PER_SECOND),
  );
  return Math.ceil(Math.max(runs / RUNS_PER_SECOND, ...seconds));
}
