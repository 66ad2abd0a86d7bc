import { clock } from '@/lib/core/clock';
import type { Committer } from '../commits/committer';
import type { ActiveRuns } from '../runs/active-runs';
import type { EngineServices } from '../services';
import { forgetCrashes } from './suspects';

/** A run that kills its worker does so when it is loaded or takes its next step. After this it has made progress. */
const WATCH_MS = 1000;
const LOOK_EVERY_MS = 20;

/** Waits until this worker has survived runs that it just claimed. False if all of them parked or ended sooner. */
export async function survive(activeRuns: ActiveRuns, ids: string[]): Promise<boolean> {
  // Count checks and not time, or a run that blocks the thread would pass the watch by doing so.
  for (let looks = WATCH_MS / LOOK_EVERY_MS; looks > 0; looks--) {
    if (!ids.some((id) => activeRuns.get(id))) return false;
    await clock.sleep(LOOK_EVERY_MS);
  }
  return true;
}

/** Resets the crash count of runs that this worker has survived. Parking or ending a run resets it anyway. */
export async function clearCrashesOnceSurvived(
  { db, log }: EngineServices,
  { activeRuns, committer }: { activeRuns: ActiveRuns; committer: Committer },
  workerId: number,
  ids: string[],
): Promise<void> {
  if (!(await survive(activeRuns, ids))) return;
  await committer
    .betweenCommits(() => forgetCrashes(db.engine, workerId, ids))
    .catch((error: unknown) => log.warn({ err: error }, 'The runs of a lost worker could not be cleared'));
}
