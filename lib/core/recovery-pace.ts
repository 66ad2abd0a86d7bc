export interface RecoveryCounts {
  queued: number;
  /** Acted on, and not yet past its failure. */
  issued: number;
  /** Past its failure, or succeeded. */
  cured: number;
  /** Failed again of the cause that the recovery meant to cure. */
  relapsed: number;
  /** Failed of another cause. */
  failed: number;
}

/** Stored with the recovery as JSON. Time is counted in rounds, one for each call. */
export interface Pace {
  /** The counts of the last round. */
  passed: number;
  relapsed: number;
  /** Runs that got past their failure since the start or the last resume. */
  proven: number;
  /** How many rounds the first runs took to get past it. */
  roundTrip: number;
  /** Runs that got past it in about the last two round trips. */
  recent: number;
  /** While the last news is a relapse: how many more runs may be tried, and how many relapses end it. */
  trial: { runs: number; relapses: number } | null;
}

/** Even at the 16 sends of an endless 429, these stay under 100 sends. */
const TRIAL_RUNS = 5;
const MIN_WINDOW = 16;
const MAX_WINDOW = 4000;

/**
 * A few runs first, more as they get past their failure, and a pause once a fresh few all relapse. It keeps
 * only as many runs under way as the destination is getting through, since any more would just wait in
 * admission, where a pause cannot call them back.
 */
export function paceRecovery(
  pace: Pace | null,
  counts: RecoveryCounts,
): { pace: Pace; issue: number; pause: boolean } {
  const { queued, issued, relapsed } = counts;
  // Another failure is no reason to stop: the run got past the cause that was to be cured.
  const passed = counts.cured + counts.failed;
  const freshTrial = { runs: TRIAL_RUNS, relapses: issued + TRIAL_RUNS };
  const before = pace ?? { passed, relapsed, proven: 0, roundTrip: 0, recent: 0, trial: freshTrial };
  const passes = Math.max(0, passed - before.passed);
  const relapses = Math.max(0, relapsed - before.relapsed);

  const proven = before.proven + passes;
  const roundTrip = before.roundTrip + (before.proven < TRIAL_RUNS / 2 ? 1 : 0);
  const recent = before.recent * (1 - 1 / (2 * roundTrip)) + passes;

  let trial = before.trial && { ...before.trial, relapses: before.trial.relapses - relapses };
  if (passes > 0) trial = null;
  else if (relapses > 0) trial ??= freshTrial;
  // Runs of the trial may be skipped or cancelled, and then others take their place.
  if (trial && issued === 0) trial.runs = Math.max(0, Math.min(TRIAL_RUNS, trial.relapses));

  const pause = trial !== null && trial.relapses <= 0 && queued > 0;
  const window = Math.min(TRIAL_RUNS + 2 * proven, MIN_WINDOW + Math.floor(recent), MAX_WINDOW);
  const issue = pause ? 0 : Math.max(0, Math.min(queued, trial ? trial.runs : window - issued));
  if (trial) trial.runs -= issue;
  return { pace: { passed, relapsed, proven, roundTrip, recent, trial }, issue, pause };
}
