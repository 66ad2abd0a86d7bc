import { canonicalText, Decimal } from '../decimal';

export const NANOS_PER_MS = 1_000_000n;
export const NANOS_PER_SECOND = 1_000_000_000n;

/** Rounds down, so that a time before 1970 stays within its own second. */
export function wholeUnits(nanos: bigint, unit: bigint): bigint {
  return nanos / unit - (nanos % unit < 0n ? 1n : 0n);
}

export const nanosOf = (time: Date): bigint => BigInt(time.getTime()) * NANOS_PER_MS;

export const dateOf = (nanos: bigint): Date => new Date(Number(wholeUnits(nanos, NANOS_PER_MS)));

/** In UTC, with 0, 3, 6 or 9 digits of a second, as many as it needs. */
export function formatTimestamp(nanos: bigint): string {
  const withinSecond = nanos - wholeUnits(nanos, NANOS_PER_SECOND) * NANOS_PER_SECOND;
  const fraction = String(withinSecond)
    .padStart(9, '0')
    .replace(/(000)+$/, '');
  return `${dateOf(nanos).toISOString().slice(0, -'.000Z'.length)}${fraction && '.'}${fraction}Z`;
}

export function formatDuration(nanos: bigint): string {
  return `${canonicalText(new Decimal(`${nanos}e-9`))}s`;
}
