import { expect, test } from 'vitest';
import { retryAfterMs } from './retry-after';

const now = Date.UTC(2026, 10, 6, 8, 49, 30);

test.each([
  ['7', 7000],
  ['0', 0],
  ['99999999999', 30_000],
  ['Fri, 06 Nov 2026 08:49:37 GMT', 7000],
  ['Friday, 06-Nov-26 08:49:37 GMT', 7000],
  ['Fri Nov  6 08:49:37 2026', 7000],
  ['Sunday, 06-Nov-94 08:49:37 GMT', 0],
  ['Fri, 06 Nov 2099 08:49:37 GMT', 30_000],
  ['-1', undefined],
  ['soon', undefined],
  ['Fri, 06 Foo 2026 08:49:37 GMT', undefined],
  ['', undefined],
])('%j', (value, wait) => expect(retryAfterMs({ 'retry-after': value }, now)).toBe(wait));

test("a date is read by the destination's clock", () => {
  const headers = { 'retry-after': 'Fri, 06 Nov 2026 07:00:05 GMT', date: 'Fri, 06 Nov 2026 07:00:00 GMT' };
  expect(retryAfterMs(headers, now)).toBe(5000);
});
