import { z } from 'zod';
import { EFFECTS, FAILURE_KINDS } from './failure';
import { instant, storableText, versionInUrl } from './fields';
import { RECOVERY_OUTCOMES } from './recovery';
import { RUN_STATUSES } from './status';
import type { TimeRange } from './time-spans';
import { WAIT_KINDS } from './waits';

/** One value, a comma-separated string or an array: a URL and a JSON body say the same thing. */
const anyOf = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => (typeof value === 'string' ? value.split(',') : value), z.array(item).min(1));

/** Drives the URL, the list, the counts, exports and bulk selection, so what is seen is what is acted on. */
export const runFilter = z.strictObject({
  id: anyOf(z.uuid()).optional(),
  workflow: anyOf(storableText).optional(),
  status: anyOf(z.enum(RUN_STATUSES)).optional(),
  version: versionInUrl.optional(),
  kind: anyOf(z.enum(FAILURE_KINDS)).optional(),
  effect: anyOf(z.enum(EFFECTS)).optional(),
  destination: storableText.optional(),
  incident: storableText.optional().describe('Open failures of this incident'),
  waitingFor: anyOf(z.enum(WAIT_KINDS)).optional().describe('Running runs that wait for one of these'),
  waitingOn: storableText.optional().describe('The name of the signal or destination that they wait for'),
  from: instant.optional().describe('Started at or after'),
  to: instant.optional().describe('Started before'),
  q: storableText.trim().max(200).optional().describe('A run id, or text in the key, the error or the input'),
  parent: z.uuid().optional().describe('Child runs of this run'),
  loop: storableText.optional().describe('With `parent`: the children of this FOR_EACH vertex'),
  recovery: z
    .uuid()
    .optional()
    .describe('Runs of this recovery. For a Start over, the new run where there is one'),
  outcome: z.enum(RECOVERY_OUTCOMES).optional().describe('With `recovery`: what became of them'),
});
export type RunFilter = z.output<typeof runFilter>;

const END_OF_TIME = Date.UTC(9999, 0, 1);

/** The start times that a filter admits, within what an id and a timestamp can both hold. */
export function startTimes({ from, to }: RunFilter): TimeRange {
  const clamp = (time: string) => Math.min(Math.max(Date.parse(time), 0), END_OF_TIME);
  return { from: from ? clamp(from) : 0, to: to ? clamp(to) : END_OF_TIME };
}
