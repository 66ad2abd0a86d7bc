import type { Schedule } from './schedule';

/** With `missed: skip`, a firing that is later than this is dropped. */
const GRACE_MS = 60_000;

export const FIRING_RESULTS = ['starting', 'started', 'overlapped', 'missed', 'refused'] as const;
export type FiringResult = (typeof FIRING_RESULTS)[number];

export interface Firing {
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
