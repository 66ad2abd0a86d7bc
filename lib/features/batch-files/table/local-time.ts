import { Problem } from '@/lib/core/problem';
import { DAY_MS } from '@/lib/core/time-spans';

/**
 * The returned function adds the zone's offset to a time such as `2027-01-31T09:30:00`. It throws a Problem for a
 * time that the zone's clocks skip or repeat.
 */
export function localTimesIn(timeZone: string): (local: string) => string {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  const offsetAt = (time: number) =>
    /[+-]\d\d:\d\d/.exec(format.format(time))?.[0].replace('+00:00', 'Z') ?? 'Z';
  return (local) => {
    const asIfUtc = Date.parse(`${local}Z`);
    const nearby = new Set([offsetAt(asIfUtc - DAY_MS), offsetAt(asIfUtc + DAY_MS)]);
    const fitting = [...nearby].filter((offset) => offsetAt(Date.parse(local + offset)) === offset);
    if (fitting.length === 1) return local + fitting[0];
    const fault = fitting.length ? 'repeat' : 'skip';
    throw new Problem(400, `The clocks in ${timeZone} ${fault} ${local}; write it with its offset`);
  };
}
