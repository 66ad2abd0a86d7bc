import {
  applyMove,
  openPeriod,
  type Move,
  type Period,
  type Side,
  type Tally,
} from '@/lib/core/deploy/periods';
import type { Baseline } from '@/lib/core/deploy/plan';

/** What a deployment keeps between looks, so that each look reads only recent and unfinished runs. */
export interface Progress {
  /** Counts of every run, as of the last look. */
  periods: Period[];
  /** The same periods with only the runs that will not be read again. */
  settled: Period[];
  /** Each run that started before this is either counted in `settled`, or listed as unfinished and read again. */
  countedUntil: number;
  baseline: Baseline;
  /** The newest run whose input the new version refused. */
  refusedRunId?: string;
}

export interface RunCount {
  /** An index into the periods. */
  period: number;
  side: Side;
  outcome: keyof Tally;
  isSettled: boolean;
  runs: number;
  /** How many of them have an input that the new version refused, and the newest of those. */
  refused: number;
  refusedRunId: string | null;
}

export function beginProgress(baseline: Baseline, now: number): Progress {
  const periods = [openPeriod(0, 0, now)];
  return { periods, settled: periods, countedUntil: now, baseline };
}

function withCounts(periods: Period[], counts: RunCount[]): Period[] {
  const sums = structuredClone(periods);
  for (const { period, side, outcome, runs, refused } of counts) {
    const sum = sums[period];
    if (!sum) continue;
    sum[side][outcome] += runs;
    if (refused > 0) sum.refused = (sum.refused ?? 0) + refused;
  }
  return sums;
}

export function addCounts(progress: Progress, counts: RunCount[]): Progress {
  const settled = counts.filter((count) => count.isSettled);
  const refusedRunId = [progress, ...counts]
    .flatMap((each) => each.refusedRunId ?? [])
    .sort()
    .at(-1);
  return {
    ...progress,
    ...(refusedRunId && { refusedRunId }),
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
