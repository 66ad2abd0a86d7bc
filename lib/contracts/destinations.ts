import { z } from 'zod';
import { storableText } from '@/lib/core/run-filter';
import { listOf, route, timestamp } from './route';

const controls = z.strictObject({
  paused: z.boolean(),
  maxRate: z.number().positive().nullable().describe('Sends per second'),
  maxConcurrency: z.number().int().positive().max(100_000).nullable(),
});

const destination = controls.extend({
  name: z.string(),
  state: z.enum(['HEALTHY', 'THROTTLED', 'DOWN', 'PAUSED']),
  rate: z.number().describe('Sends per second that admission allows now'),
  inFlight: z.number(),
  waiting: z.number(),
  heldUntil: timestamp.nullable().describe('By `Retry-After`'),
  lastSuccessAt: timestamp.nullable(),
  lastFailureAt: timestamp.nullable(),
});
export type Destination = z.infer<typeof destination>;

/** The name is percent-encoded in the path. */
const byName = z.object({ name: storableText.min(1).max(300) });

export const listDestinations = route({
  method: 'GET',
  path: '/destinations',
  summary: 'Every destination with its admission state',
  access: 'viewer',
  response: listOf(destination),
});

export const getDestinationSamples = route({
  method: 'GET',
  path: '/destinations/:name/samples',
  summary: 'Recent traffic, one sample for each second',
  access: 'viewer',
  params: byName,
  query: z.strictObject({ seconds: z.coerce.number().int().min(1).max(900).default(120) }),
  response: listOf(
    z.object({
      at: timestamp,
      rate: z.number().nullable().describe('Null while nothing was sent'),
      succeeded: z.number(),
      rejected: z.number().describe('429, 503 and 529'),
      failed: z.number(),
      inFlight: z.number(),
    }),
  ),
});

export const controlDestination = route({
  method: 'PATCH',
  path: '/destinations/:name',
  summary: 'Pause a destination, or cap its rate or concurrency',
  access: 'operator',
  params: byName,
  body: controls.partial().extend({ reason: storableText.max(2000).default('') }),
  response: destination,
});
