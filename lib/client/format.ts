const exact = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const dayAndTime = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
});

type Instant = string | number;

/** With the date and the zone. */
export const formatExactTime = (at: Instant) => exact.format(new Date(at));
export const formatClock = (at: Instant) => clock.format(new Date(at));
export const formatDayAndTime = (at: Instant) => dayAndTime.format(new Date(at));

const UNITS = [
  { name: 'd', seconds: 86_400 },
  { name: 'h', seconds: 3600 },
  { name: 'm', seconds: 60 },
  { name: 's', seconds: 1 },
];

/** The largest unit that fits and the one after it, leaving out a zero. */
function inUnits(seconds: number): string[] {
  const largest = UNITS.findIndex((unit) => seconds >= unit.seconds);
  return UNITS.slice(largest, largest + 2).flatMap((unit) => {
    const count = Math.floor(seconds / unit.seconds);
    seconds %= unit.seconds;
    return count ? [`${count}${unit.name}`] : [];
  });
}

/** "12ms", "7.1s", "3m 20s". */
export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 10_000) return `${Number((ms / 1000).toFixed(1))}s`;
  return inUnits(Math.round(ms / 1000)).join(' ');
}

/** "just now", "5m ago", "in 2h". */
export function formatRelative(at: Instant, now: number): string {
  const seconds = (now - new Date(at).getTime()) / 1000;
  if (seconds > -2 && seconds < 5) return 'just now';
  const [amount] = inUnits(Math.abs(seconds));
  return seconds > 0 ? `${amount} ago` : `in ${amount}`;
}

/** Run ids begin with the time, so it is their end that tells them apart. */
export const shortId = (id: string) => id.slice(-8);
