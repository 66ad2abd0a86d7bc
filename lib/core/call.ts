import type { Effect, FailureKind } from './failure';
import type { Json } from './json';

export type CallResponse = { status: number; headers: Record<string, string>; body: Json };

/** Text, which is sent as UTF-8, or bytes. */
export type BodyChunk = string | { base64: string };

/** A request as it is recorded: what read a secret is masked, and the key and `traceparent` of a send are left out. */
export interface ShownRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string;
  /** In place of `body`, for `base64` and `multipart`. */
  bytes?: BodyChunk[];
  /** The header that carries each attempt's `key`. Absent when Seawall sends none. */
  keyHeader?: string;
}

export interface CallPolicy {
  /** A new run would do it a second time: a POST that is not `readOnly`, a PATCH, or a call that says `idempotent: false`. */
  write: boolean;
  /** `keyed` is repeatable only while the idempotency key is younger than `keyTtlMs`. */
  repeat: 'always' | 'keyed' | 'never';
  keyTtlMs: number;
  maxAutoRetries: number;
  timeoutMs: number;
  /** The 5xx that this destination gives only before acting. */
  refusedStatus?: number[];
}

/** False for a read, a `readOnly` POST and an agent's call to its model. */
export const changesSomething = (policy: CallPolicy, method: string): boolean =>
  policy.write || method === 'PUT' || method === 'DELETE';

/** `otherOrigin` is set where the redirect leaves the call's own. */
export type AdmitRedirect = (otherOrigin: string | undefined) => number;

export interface SendFailure {
  ok: false;
  /** `external_overload` for 429, 529, and 503 with `Retry-After`. */
  kind: FailureKind;
  /** Of this send alone. */
  effect: Effect;
  message: string;
  /** 5xx, 429, 408 or an I/O error, unless it is a quota or the answer said not to retry. */
  transient: boolean;
  /** The answer said `Stripe-Should-Retry: false` or `x-should-retry: false`. */
  forbidsRetry?: boolean;
  /** From `Retry-After` on 429, 503 or 529, already capped. */
  retryAfterMs?: number;
  response?: CallResponse;
}

export type SendResult = { ok: true; response: CallResponse } | SendFailure;
