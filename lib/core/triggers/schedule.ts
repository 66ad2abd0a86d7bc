import { Cron } from 'croner';

/** With `missed: skip`, a firing that is later than this is dropped. */
const GRACE_MS = 60_000;

export interface Schedule {
  /** Null when it never fires again. */
  nextAfter(time: Date): Date | null;
  /** The last firing at or before `time`. */
  latestBy(time: Date): Date | undefined;
  describe(): string;
}

/** Throws for a bad expression. */
export function parseSchedule(expression: string, timezone: string): Schedule {
  // croner would take a date as a single firing.
  if (expression.includes(':')) throw new Error('it has five fields, such as 30 2 * * * for 02:30 each day');
  // By default "30 1,13 * * *" would fire twice at 01:30 when the clocks go back.
  const cron = new Cron(expression, { timezone, mode: '5-or-6-parts', fixedTimeRule: 'no-wildcard' });
  return {
    nextAfter: (time) => cron.nextRun(time),
    latestBy: (time) => cron.previousRuns(1, new Date(Math.floor(time.getTime() / 1000) * 1000 + 1000))[0],
    describe: () => cron.describe() ?? expression,
  };
}

export const FIRING_RESULTS = ['starting', 'started', 'overlapped', 'missed', 'refused'] as const;
export type FiringResult = (typeof FIRING_RESULTS)[number];

interface Firing {
  at: Date;
  result: FiringResult;
  nextAt: Date | null;
}

/** What to do about a schedule that came due at `dueAt`. However many firings were missed, one at most starts. */
export function decideFiring(
  { schedule, missed, overlap }: { schedule: Schedule; missed: 'latest' | 'skip'; overlap: 'skip' | 'allow' },
  { dueAt, now, previousIsRunning }: { dueAt: Date; now: Date; previousIsRunning: boolean },
): Firing {
  const latest = schedule.latestBy(now);
  const at = latest && latest > dueAt ? latest : dueAt;
  const nextAt = schedule.nextAfter(now);
  if (missed === 'skip' && now.getTime() - at.getTime() > GRACE_MS) return { at, nextAt, result: 'missed' };
  return { at, nextAt, result: overlap === 'skip' && previousIsRunning ? 'overlapped' : 'starting' };
}
