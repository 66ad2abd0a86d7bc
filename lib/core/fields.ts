import { z } from 'zod';

/** PostgreSQL's `text` refuses NUL and would replace a lone surrogate. */
export const storableText = z
  .string()
  .refine((text) => !/[\0\p{Surrogate}]/u.test(text), 'must not hold a NUL or a lone surrogate');

export const versionNumber = z
  .number()
  .int()
  .positive()
  .max(2 ** 31 - 1);

/** As a URL gives it, or as a number. */
export const versionInUrl = z.preprocess(Number, versionNumber);

/** A time without an offset would be read in each worker's own zone. */
export const instant = z.union([z.iso.datetime({ offset: true }), z.iso.date()], {
  error: 'must be an ISO 8601 date, or a time with its offset, such as 2027-01-31T02:00:00Z',
});

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en-US', { timeZone }));
  } catch {
    return false;
  }
}

export const timeZoneName = z.string().refine(isTimeZone, 'must be an IANA name, such as America/New_York');
