const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

export const formatCount = (count: number) => whole.format(count);

/** "1 run", "2,000 runs". */
export const plural = (count: number, one: string, many = `${one}s`) =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

const choices = new Intl.ListFormat('en-GB', { type: 'disjunction' });

/** "a, b or c". */
export const listOfChoices = (words: readonly string[]) => choices.format(words);

export const shorten = (text: string, length: number) =>
  text.length > length ? `${text.slice(0, length)}…` : text;

/** "900 bytes", "12 KiB", "7.1 MiB". */
export function formatBytes(bytes: number): string {
  if (bytes < 1024) return plural(bytes, 'byte');
  const kib = Math.round(bytes / 1024);
  return kib < 1024 ? `${kib} KiB` : `${Number((kib / 1024).toFixed(1))} MiB`;
}
