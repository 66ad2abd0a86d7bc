/** Epoch milliseconds, from `from` up to but not including `to`. */
export interface TimeRange {
  from: number;
  to: number;
}

/** The spans, in seconds, that runs are counted in. Each divides the one before it. */
export const COUNTED_SPANS = [86_400, 3600, 60, 1];

const MINUTE = 60;
const HOUR = 3600;
const DAY = 86_400;
const BUCKET_SECONDS = [1, 2, 5, 10, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE, HOUR, 2 * HOUR, 3 * HOUR];
const MAX_BUCKETS = 120;

export const MINUTE_MS = MINUTE * 1000;
export const HOUR_MS = HOUR * 1000;
export const DAY_MS = DAY * 1000;

/** The whole spans inside a range. Empty if there are none. */
export function wholeSpans({ from, to }: TimeRange, seconds: number): TimeRange {
  const ms = seconds * 1000;
  return { from: Math.ceil(from / ms) * ms, to: Math.floor(to / ms) * ms };
}

/** Cuts a range into runs of the longest spans that fit. What is left at the ends has `seconds` 0. */
export function cutIntoSpans(range: TimeRange, spans: number[]): (TimeRange & { seconds: number })[] {
  if (range.from >= range.to) return [];
  const [seconds, ...shorter] = spans;
  if (!seconds) return [{ ...range, seconds: 0 }];
  const whole = wholeSpans(range, seconds);
  if (whole.from >= whole.to) return cutIntoSpans(range, shorter);
  return [
    ...cutIntoSpans({ from: range.from, to: whole.from }, shorter),
    { ...whole, seconds },
    ...cutIntoSpans({ from: whole.to, to: range.to }, shorter),
  ];
}

/** Round buckets that cover a range, few enough to draw. */
export function chartBuckets({ from, to }: TimeRange): { bucketSeconds: number; starts: number[] } {
  const needed = (to - from) / 1000 / MAX_BUCKETS;
  const bucketSeconds = BUCKET_SECONDS.find((seconds) => seconds >= needed) ?? Math.ceil(needed / DAY) * DAY;
  const ms = bucketSeconds * 1000;
  const first = Math.floor(from / ms) * ms;
  const length = from < to ? Math.ceil((to - first) / ms) : 0;
  return { bucketSeconds, starts: Array.from({ length }, (_, index) => first + index * ms) };
}
