import { parse } from '@marcbachmann/cel-js';
import { instant } from '../fields';
import { spend } from './cost';
import { Duration, Fault } from './value';

const FIRST_MS = Date.parse('0001-01-01T00:00:00Z');
const LAST_MS = Date.parse('9999-12-31T23:59:59.999Z');

const celDuration = parse('duration(text)');

export function timestampAt(ms: number): Date {
  if (!(ms >= FIRST_MS && ms <= LAST_MS)) throw new Fault('the time is outside the years 1 to 9999');
  return new Date(ms);
}

/** Milliseconds since 1970 of an RFC 3339 time, or of a date's midnight in UTC. */
export function parseInstant(text: string): number | undefined {
  return instant.safeParse(text).success ? Date.parse(text) : undefined;
}

export function parseTimestamp(text: string): Date {
  spend(20);
  const ms = parseInstant(text);
  if (ms === undefined) throw new Fault('a timestamp is written like 2027-01-31T02:00:00Z', text);
  return timestampAt(ms);
}

export function parseDuration(text: string): Duration {
  spend(20);
  if (text.length > 64 || !/^[+-]?(\d+(\.\d+)?(h|ms|m|s|us|ns))+$/.test(text)) {
    throw new Fault('a duration is written like 90s, 1.5h or 2h45m', text);
  }
  return new Duration(Number(celDuration({ text })));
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
