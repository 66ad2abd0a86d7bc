import { expect, test } from 'vitest';
import { formatDuration, formatRelative } from './format';

test.each([
  [0, '0ms'],
  [999.6, '1s'],
  [7140, '7.1s'],
  [59_600, '1m'],
  [200_000, '3m 20s'],
  [3_605_000, '1h'],
  [90_000_000, '1d 1h'],
])('%d ms is %s', (ms, words) => expect(formatDuration(ms)).toBe(words));

test.each([
  [1000, 'just now'],
  [-200_000, '3m ago'],
  [7_300_000, 'in 2h'],
])('%d ms from now is %s', (ms, words) => expect(formatRelative(ms, 0)).toBe(words));
