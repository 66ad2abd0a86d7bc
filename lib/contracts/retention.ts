import { z } from 'zod';
import { plural } from '@/lib/core/words';
import { reason } from './fields';
import { route } from './route';

export const DEFAULT_RETENTION_DAYS = 30;
const MAX_RETENTION_DAYS = 36_500;

const RANGE = `must be a number of days above 0 and at most ${MAX_RETENTION_DAYS}, such as 30 or 0.5`;
const days = z.number(RANGE).positive(RANGE).max(MAX_RETENTION_DAYS, RANGE);
export const daysAsText = z
  .string()
  .regex(/^\d*\.?\d+$/, RANGE)
  .transform(Number)
  .pipe(days);

const retention = z.object({
  days: z.number().nullable().describe('How long a closed run is kept. Null: for ever'),
  setBy: z.string().nullable().describe('Null until an admin has set it'),
});
export type RetentionSetting = z.infer<typeof retention>;

const preview = z.object({
  isShorter: z.boolean(),
  olderRuns: z
    .number()
    .describe('Runs that closed longer ago. Those that nothing open needs would go at once'),
});
export type RetentionPreview = z.infer<typeof preview>;

export const describePeriod = (days: number | null) =>
  days === null ? 'for ever' : `for ${days} ${days === 1 ? 'day' : 'days'}`;

/** What the API, the command line and the console all say before a retention is shortened. */
export function describeShortening({ olderRuns }: RetentionPreview): string {
  const now = olderRuns
    ? `This removes up to ${plural(olderRuns, 'closed run')} at once, for good.`
    : 'No closed run is that old yet.';
  return `${now} A run's key goes with it, so a request that is repeated after that starts a new run.`;
}

export const getRetention = route('GET', '/retention', {
  summary: 'How long this installation keeps a closed run',
  access: 'viewer',
  response: retention,
});

export const previewRetention = route('GET', '/retention/preview', {
  summary: 'What a retention of so many days would remove',
  access: 'admin',
  query: z.strictObject({ days: z.coerce.number(RANGE).pipe(days) }),
  response: preview,
});

export const setRetention = route('PUT', '/retention', {
  summary: 'Change the retention for every process. Shortening it needs `allowShorter`',
  access: 'admin',
  body: z.strictObject({ days: days.nullable(), allowShorter: z.boolean().default(false), reason }),
  response: retention,
});
