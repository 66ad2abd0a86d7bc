import { clock } from '@/lib/core/clock';
import type { Committer } from '../commits/committer';
import type { ActiveRuns } from '../runs/active-runs';
import type { EngineServices } from '../services';
import { forgetCrashes } from './suspects';

/** A run that kills its worker does so as it is loaded or takes its next step. A later death leaves progress behind. */
const WATCH_MS = 1000;
const LOOK_EVERY_MS = 20;

/** Waits out the probation of runs that were just taken. False if all of them parked or ended sooner. */
export async function survive(activeRuns: ActiveRuns, ids: string[]): Promise<boolean> {
  // Counting looks and not time, so that a run which blocks the thread does not use up its probation.
  for (let looks = WATCH_MS / LOOK_EVERY_MS; looks > 0; looks--) {
    if (!ids.some((id) => activeRuns.get(id))) return false;
    await clock.sleep(LOOK_EVERY_MS);
  }
  return true;
}

/** Clears the runs of lost workers once this worker has survived them. A run that parks or ends needs no more. */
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
