export const RUN_STATUSES = [
  'RUNNING',
  'SUCCEEDED',
  'FAILED',
  'RESOLVED',
  'SUPERSEDED',
  'CANCELLED',
  'UNDONE',
] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

/** `RUNNING` covers sending, backing off and queueing; `WAITING` is a delay, a signal or child runs. */
export const STEP_STATUSES = [
  'PENDING',
  'RUNNING',
  'WAITING',
  'SUCCEEDED',
  'FAILED',
  'SKIPPED',
  'RESOLVED',
  'CANCELLED',
] as const;
export type StepStatus = (typeof STEP_STATUSES)[number];
