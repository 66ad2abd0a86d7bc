/** What `GET /runs/:id` leaves out of a large run. */
import { z } from 'zod';
import { byId, json, listOf, numberedPageQuery, route } from './route';
import { attempt, signal } from './runs';

export const listAttempts = route('GET', '/runs/:id/attempts', {
  summary: "A step's attempts, newest first",
  access: 'viewer',
  params: byId,
  query: z.strictObject({
    step: z.string().min(1).describe('A vertex, or `undo:` and a vertex'),
    ...numberedPageQuery,
  }),
  response: listOf(attempt),
});

export const listSignals = route('GET', '/runs/:id/signals', {
  summary: "A run's signals, newest first",
  access: 'viewer',
  params: byId,
  query: z.strictObject(numberedPageQuery),
  response: listOf(signal),
});

export const getRunValue = route('GET', '/runs/:id/values/:valueId', {
  summary: 'A body, output or payload that was left out',
  access: 'viewer',
  params: byId.extend({ valueId: z.string() }),
  response: z.object({ value: json }),
});
