import { applyMove, openPeriod, type Move, type Period, type Side, type Tally } from './periods';
import type { Baseline } from './plan';

/** What a deployment keeps between looks, so that a look reads only recent and unfinished runs. */
export interface Progress {
  /** Every run, as of the last look. */
  periods: Period[];
  /** The same periods with only the runs that will not be read again. */
  settled: Period[];
  /** Runs that started before this are settled or watched. */
  countedUntil: number;
  baseline: Baseline;
}

export interface RunCount {
  /** An index into the periods. */
  period: number;
  side: Side;
  outcome: keyof Tally;
  isSettled: boolean;
  runs: number;
}

export function beginProgress(baseline: Baseline, now: number): Progress {
  const periods = [openPeriod(0, 0, now)];
  return { periods, settled: periods, countedUntil: now, baseline };
}

function withCounts(periods: Period[], counts: RunCount[]): Period[] {
  const sums = structuredClone(periods);
  for (const { period, side, outcome, runs } of counts) {
    const tally = sums[period]?.[side];
    if (tally) tally[outcome] += runs;
  }
  return sums;
}

export function addCounts(progress: Progress, counts: RunCount[]): Progress {
  const settled = counts.filter((count) => count.isSettled);
  return {
    ...progress,
    periods: withCounts(progress.settled, counts),
    settled: withCounts(progress.settled, settled),
  };
}

export function moveProgress(progress: Progress, move: Move, now: number): Progress {
  return {
    ...progress,
    periods: applyMove(progress.periods, move, now),
    settled: applyMove(progress.settled, move, now),
  };
}
