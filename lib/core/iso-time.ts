let lastSecond = NaN;
let upToMillis = '';

/** `toISOString` is slow, and the times of one run mostly share their second. */
export function isoTime(at: number): string {
  const second = Math.floor(at / 1000);
  if (second !== lastSecond) {
    upToMillis = new Date(second * 1000).toISOString().slice(0, -'000Z'.length);
    lastSecond = second;
  }
  return `${upToMillis}${String(Math.floor(at) - second * 1000).padStart(3, '0')}Z`;
}
