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

/** Stored with the recovery as JSON. It need only be stored when runs are issued. */
export interface Pace {
  /** The time and the counts of the last call. */
  at: number;
  passed: number;
  relapsed: number;
  /** Runs that got past their failure since the start or the last resume. */
  proven: number;
  /** How long the first runs took to get past it. */
  roundTripMs: number;
  /** Runs that got past it in about the last two round trips. */
  recent: number;
  /** While relapses outnumber passes: how many more runs may be tried, and how many relapses end it. */
  trial: { runs: number; relapses: number } | null;
}

/** Few enough to stay under 100 sends, even if each is sent 16 times to a destination that always answers 429. */
const TRIAL_RUNS = 5;
const LEAST_ROUND_TRIP_MS = 100;
const MIN_WINDOW = 16;
const MAX_WINDOW = 4000;

/**
 * Decides how many runs to issue now: a few at first, and more as they get past their failure. It pauses once a fresh
 * trial has relapsed. It keeps only as many runs under way as the destination is getting through, since any more
 * would just wait in admission, where a pause cannot call them back.
 */
export function paceRecovery(
  pace: Pace | null,
  counts: RecoveryCounts,
  now: number,
): { pace: Pace; issue: number; pause: boolean } {
  const { queued, issued, relapsed } = counts;
  // Another failure is no reason to stop: the run got past the cause that was to be cured.
  const passed = counts.cured + counts.failed;
  const freshTrial = { runs: TRIAL_RUNS, relapses: issued + TRIAL_RUNS };
  const before = pace ?? {
    at: now,
    passed,
    relapsed,
    proven: 0,
    roundTripMs: 0,
    recent: 0,
    trial: freshTrial,
  };
  const passes = Math.max(0, passed - before.passed);
  const relapses = Math.max(0, relapsed - before.relapsed);

  const proven = before.proven + passes;
  const elapsedMs = Math.max(0, now - before.at);
  const roundTripMs = before.roundTripMs + (before.proven < TRIAL_RUNS / 2 ? elapsedMs : 0);
  const recent =
    before.recent * Math.exp(-elapsedMs / (2 * Math.max(LEAST_ROUND_TRIP_MS, roundTripMs))) + passes;

  let trial = before.trial && { ...before.trial, relapses: before.trial.relapses - relapses };
  if (relapses > passes) trial ??= freshTrial;
  else if (passes > 0) trial = null;
  // Runs of the trial may be skipped or cancelled, and then others take their place.
  if (trial && issued === 0) trial.runs = Math.max(0, Math.min(TRIAL_RUNS, trial.relapses));

  const pause = trial !== null && trial.relapses <= 0 && queued > 0;
  const window = Math.min(TRIAL_RUNS + 2 * proven, MIN_WINDOW + Math.floor(recent), MAX_WINDOW);
  const issue = pause ? 0 : Math.max(0, Math.min(queued, trial ? trial.runs : window - issued));
  if (trial) trial.runs -= issue;
  return { pace: { at: now, passed, relapsed, proven, roundTripMs, recent, trial }, issue, pause };
}
