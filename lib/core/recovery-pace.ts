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

/** Stored with the recovery as JSON. */
export interface Pace {
  /** How many runs may be issued and not yet past their failure. */
  window: number;
  /** Relapses that cures have not made up for. */
  doubt: number;
  cured: number;
  relapsed: number;
  failed: number;
}

/** Enough that a few hopeless runs do not stop the rest; at four sends each, well under 100 sends. */
const FIRST_RUNS = 5;
const PAUSE_AT_DOUBT = 10;
/** Bounds what is spent if the error comes back mid-way, before the first relapse is known. */
const MAX_WINDOW = 1000;

/** A few runs first, more as they get past their failure, and a pause if that failure keeps coming back. */
export function paceRecovery(
  pace: Pace | null,
  counts: RecoveryCounts,
): { pace: Pace; issue: number; pause: boolean } {
  const { queued, issued, cured, relapsed, failed } = counts;
  const before = pace ?? { window: FIRST_RUNS, doubt: 0, cured, relapsed, failed };
  // Another failure is no reason to stop: the run got past the cause that was to be cured.
  const passed = Math.max(0, cured + failed - before.cured - before.failed);
  const relapses = Math.max(0, relapsed - before.relapsed);

  const doubt = Math.max(0, before.doubt + relapses - passed);
  const widened = relapses > passed ? before.window / 2 ** (relapses - passed) : before.window + passed;
  const window = Math.min(MAX_WINDOW, Math.max(FIRST_RUNS, Math.floor(widened)));
  const pause = doubt >= PAUSE_AT_DOUBT && queued > 0;
  const room = doubt > 0 ? Math.min(window, PAUSE_AT_DOUBT - doubt) : window;
  const issue = pause ? 0 : Math.max(0, Math.min(queued, room - issued));
  return { pace: { window, doubt, cured, relapsed, failed }, issue, pause };
}
