import { type Json, parseJson } from './json';

export const FAILURE_KINDS = [
  'external_overload',
  'http_error',
  'timeout',
  'network',
  'bad_response',
  'quota',
  'assertion',
  'expression',
  'interrupted',
  'child_failed',
  'limit',
] as const;
export type FailureKind = (typeof FAILURE_KINDS)[number];

/** What a send did at its destination. `unknown` is shown as "may have gone through". */
export const EFFECTS = ['none', 'unknown', 'applied'] as const;
export type Effect = (typeof EFFECTS)[number];

export interface StepFailure {
  kind: FailureKind;
  effect: Effect;
  /** Plain words with no secret in them: "payments.example.com answered 503". */
  message: string;
  httpStatus?: number;
  body?: Json;
  destination?: string;
  /** How many requests left the machine since the step was last started or retried. */
  sends?: number;
}

/** The latest of the doubtful outcomes that opened a route's circuit, so that its writes are not sent. */
export type Outage = Pick<StepFailure, 'kind' | 'message' | 'httpStatus'>;

export interface Failure extends StepFailure {
  vertex: string;
}

/** Reads the `error` column of a run. */
export const parseFailure = (text: string) => parseJson(text) as unknown as Failure;
