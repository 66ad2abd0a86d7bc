import { z } from 'zod';
import type { Route } from './route';

export const KEY_HEADER = 'Idempotency-Key';
/** Set on the stored answer that a repeated request gets. */
export const REPLAYED_HEADER = 'Idempotent-Replayed';
export const KEY_HOURS = 24;

export const idempotencyKey = z
  .string()
  .regex(/^[ -~]{1,255}$/, 'must be 1 to 255 printable ASCII characters, such as a UUID');

const dryRun = z.object({ dryRun: z.literal(true) });

/** Whether a request takes an `Idempotency-Key`. Any that can change something does, unless its route says why not. */
export function takesKey({ method, ignoresKey, body: shape }: Route, body?: unknown): boolean {
  // The route must know the field: in a signal's payload, `dryRun` is only data.
  const isDryRun = shape instanceof z.ZodObject && 'dryRun' in shape.shape && dryRun.safeParse(body).success;
  return method !== 'GET' && !ignoresKey && !isDryRun;
}
