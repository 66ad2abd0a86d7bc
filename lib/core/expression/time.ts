import type { Numeric } from '../decimal';
import { instant } from '../fields';
import { multiply, round } from './arithmetic';
import { spend } from './cost';
import { NANOS_PER_MS, NANOS_PER_SECOND, nanosOf } from './nanoseconds';
import { Duration, Fault, Timestamp } from './value';

const FIRST = nanosOf(new Date('0001-01-01T00:00:00Z'));
const PAST_LAST = nanosOf(new Date('+010000-01-01T00:00:00Z'));

export const NANOS_PER_UNIT = {
  h: 3600n * NANOS_PER_SECOND,
  m: 60n * NANOS_PER_SECOND,
  s: NANOS_PER_SECOND,
  ms: NANOS_PER_MS,
  us: 1000n,
  ns: 1n,
};

export function timestampAt(nanos: bigint): Timestamp {
  if (nanos < FIRST || nanos >= PAST_LAST) throw new Fault('the time is outside the years 1 to 9999');
  return new Timestamp(nanos);
}

export function timestampOfSeconds(seconds: Numeric): Timestamp {
  return timestampAt(BigInt(String(round(multiply(seconds, NANOS_PER_SECOND), 'nearest'))));
}

/** Milliseconds since 1970 of an RFC 3339 time, or of a date's midnight in UTC. */
export function parseInstant(text: string): number | undefined {
  return instant.safeParse(text).success ? Date.parse(text) : undefined;
}

export function parseTimestamp(text: string): Timestamp {
  spend(20);
  if (parseInstant(text) === undefined)
    throw new Fault('a timestamp is written like 2027-01-31T02:00:00Z', text);
  const fraction = /\.(\d{1,9})/.exec(text)?.[1] ?? '';
  return timestampAt(nanosOf(new Date(text.replace(/\.\d+/, ''))) + BigInt(fraction.padEnd(9, '0')));
}

export function parseDuration(text: string): Duration {
  spend(20);
  if (text.length > 64 || !/^[+-]?(\d+(\.\d+)?(h|ms|m|s|us|ns))+$/.test(text)) {
    throw new Fault('a duration is written like 90s, 1.5h or 2h45m', text);
  }
  let nanos = 0n;
  for (const [, whole, fraction = '', unit] of text.matchAll(/(\d+)(?:\.(\d+))?([a-z]+)/g)) {
    const perUnit = NANOS_PER_UNIT[unit as keyof typeof NANOS_PER_UNIT];
    nanos += (BigInt(`${whole}${fraction}`) * perUnit) / 10n ** BigInt(fraction.length);
  }
  return new Duration(text.startsWith('-') ? -nanos : nanos);
}

const clocks = new Map<string, Intl.DateTimeFormat>();

function clockOf(timeZone: string): Intl.DateTimeFormat {
  const key = timeZone.toLowerCase();
  let clock = clocks.get(key);
  try {
    clock ??= new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    throw new Fault(
      'a time zone is an IANA name such as Europe/Paris, or an offset such as +02:00',
      timeZone,
    );
  }
  clocks.set(key, clock);
  return clock;
}

/** A date whose UTC fields read as the zone's wall clock does. */
export function wallClock(time: Date, timeZone = 'UTC'): Date {
  if (timeZone === 'UTC') return time;
  spend(100);
  const offset = /^[+-]\d\d:\d\d$/.test(timeZone) ? timeZone : clockOf(timeZone).format(time);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+-])(\d\d):(\d\d)(?::(\d\d))?$/.exec(offset) ?? [];
  const ms = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  return new Date(time.getTime() + (sign === '-' ? -ms : ms));
}
