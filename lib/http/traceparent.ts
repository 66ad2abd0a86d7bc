import { randomBytes } from 'node:crypto';

const SPAN_DIGITS = 16;
const SPANS_AT_ONCE = 256;
const TRACEPARENT = /^00-(?!0{32})([\da-f]{32})-[\da-f]{16}-[\da-f]{2}$/;

/** Random digits are fetched in bulk, since a system call for each span would cost more than the rest of the header. */
let randomDigits = '';

/** The W3C header for a new span of a trace. */
export function traceparent(traceId: string): string {
  randomDigits ||= randomBytes((SPANS_AT_ONCE * SPAN_DIGITS) / 2).toString('hex');
  const spanId = randomDigits.slice(0, SPAN_DIGITS);
  randomDigits = randomDigits.slice(SPAN_DIGITS);
  return `00-${traceId}-${spanId}-01`;
}

export const traceIdOf = (header: unknown) => TRACEPARENT.exec(String(header))?.[1];
