import { HOUR_MS, MINUTE_MS } from '@/lib/core/time-spans';

/** An incident with no failed run is forgotten after this long. */
export const FORGET_INCIDENT_MS = 24 * HOUR_MS;

/** A step whose call made runs of an incident fail. Times are in milliseconds. */
export interface FailingStep {
  /** `workflow/vertex`, or `workflow/vertex/tool`. */
  route: string;
  /** When the step last made a run fail. */
  failedAt: number;
  /** Its latest successful call to the incident's destination. */
  succeededAt: number | null;
}

/**
 * After this long, a step that has made no call no longer counts against "works again". A nightly job may not call until
 * it is retried, and meanwhile the operator is waiting to hear that a Retry would work.
 */
const UNTRIED_AFTER_MS = 10 * MINUTE_MS;

export const hasSucceededSince = ({ failedAt, succeededAt }: FailingStep) =>
  succeededAt !== null && succeededAt > failedAt;

/**
 * The latest success of an incident's failing steps, if they work again. Other calls to the same host are no evidence:
 * its reads can work while its writes fail. Every step must have succeeded since it last failed, except one that has
 * been silent for ten minutes, and at least one of them after the incident's `lastFailureAt`.
 */
export function workedAgainAt(steps: FailingStep[], lastFailureAt: number, now: number): number | null {
  if (steps.some((step) => !hasSucceededSince(step) && now - step.failedAt < UNTRIED_AFTER_MS)) return null;
  const latest = steps.reduce((time, { succeededAt }) => Math.max(time, succeededAt ?? 0), 0);
  return latest > lastFailureAt ? latest : null;
}
