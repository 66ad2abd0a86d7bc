import type { RecoveryPreview } from '@/lib/contracts/recoveries';
import { readRateCaps } from '@/lib/db/recoveries/preview';
import type { Context } from '../context';

/** For a destination whose limit is not known, and for the engine itself. */
const ASSUMED_SENDS_PER_SECOND = 200;
const RUNS_PER_SECOND = 2000;

/** Destinations work side by side, so the slowest one decides. */
export async function estimateSeconds(
  { db }: Context,
  runs: number,
  calls: RecoveryPreview['calls'],
): Promise<number> {
  const caps = await readRateCaps(db.reports);
  const seconds = calls.map(
    ({ destination, count }) => count / (caps.get(destination) ?? ASSUMED_SENDS_PER_SECOND),
  );
  return Math.ceil(Math.max(runs / RUNS_PER_SECOND, ...seconds));
}
