/** Runs by their first outcome. Cancelled runs are in none of these. */
export interface Tally {
  succeeded: number;
  failed: number;
  overdue: number;
  running: number;
}

export type Side = 'live' | 'candidate';

/**
 * The runs that started, under one split of traffic, between `from` and the next period's `from`. A run stays in
 * the period that it started in, so it does not matter whether failures end sooner or later than successes.
 */
export interface Period extends Record<Side, Tally> {
  /** From 0, and never reused. */
  number: number;
  /** An index into the plan's stages. */
  stage: number;
  from: number;
  /** `open` takes new runs; `closed` is large enough to pass its stage, and waits for its runs to end. */
  state: 'open' | 'closed' | 'passed' | 'rejected';
  /** How many of the live version's runs were meant for the new one, whose `inputSchema` refused them. */
  refused?: number;
}

export type Move = 'close' | 'reject' | 'advance' | 'step_back';

const noRuns = (): Tally => ({ succeeded: 0, failed: 0, overdue: 0, running: 0 });

export const failures = (tally: Tally) => tally.failed + tally.overdue;
export const finished = (tally: Tally) => tally.succeeded + failures(tally);
export const started = (tally: Tally) => finished(tally) + tally.running;

export function total(periods: Period[], side: Side): Tally {
  const sum = noRuns();
  for (const { [side]: tally } of periods) {
    sum.succeeded += tally.succeeded;
    sum.failed += tally.failed;
    sum.overdue += tally.overdue;
    sum.running += tally.running;
  }
  return sum;
}

export const refusedIn = (periods: Period[]) => periods.reduce((sum, { refused = 0 }) => sum + refused, 0);

export function openPeriod(number: number, stage: number, from: number): Period {
  return { number, stage, from, state: 'open', live: noRuns(), candidate: noRuns() };
}

export function currentPeriod(periods: Period[]): Period {
  const current = periods.at(-1);
  if (!current) throw new Error('A deployment has no period');
  return current;
}

/** The periods that count towards passing the current stage. */
export function currentVisit(periods: Period[]): [Period, ...Period[]] {
  const previous = periods.at(-2);
  return previous?.state === 'closed' ? [previous, currentPeriod(periods)] : [currentPeriod(periods)];
}

/** Replaces the last `count` periods by one. */
function merge(periods: Period[], count: number, state: Period['state']): Period[] {
  const parts = periods.slice(-count);
  const sums = {
    live: total(parts, 'live'),
    candidate: total(parts, 'candidate'),
    refused: refusedIn(parts),
  };
  return [...periods.slice(0, -count), ...parts.slice(0, 1).map((first) => ({ ...first, ...sums, state }))];
}

/** Rejected periods are merged, so that the list does not grow however long a deployment holds. */
export function applyMove(periods: Period[], move: Move, now: number): Period[] {
  const current = currentPeriod(periods);
  const next = (stage: number) => openPeriod(current.number + 1, stage, now);
  switch (move) {
    case 'close':
      return [...merge(periods, 1, 'closed'), next(current.stage)];
    case 'reject': {
      const earlier = periods.at(-3);
      const again = earlier?.state === 'rejected' && earlier.stage === current.stage;
      return [...merge(periods.slice(0, -1), again ? 2 : 1, 'rejected'), current];
    }
    case 'advance':
      return [...merge(periods, 2, 'passed'), next(current.stage + 1)];
    case 'step_back':
      return [...merge(periods, currentVisit(periods).length, 'rejected'), next(current.stage - 1)];
  }
}
