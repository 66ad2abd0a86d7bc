import { z } from 'zod';
import { storableText } from '@/lib/core/fields';
import { LIMITS } from '@/lib/core/limits';
import { FIRING_RESULTS } from '@/lib/core/triggers/firing';
import { byWorkflow } from './fields';
import { json, route, timestamp } from './route';

const schedule = z.object({
  name: z.string(),
  cron: z.string(),
  timezone: z.string(),
  description: z.string(),
  warning: z.string().nullable().describe('Why publishing would now refuse its `cron`, and what to write'),
  missed: z.enum(['latest', 'skip']),
  overlap: z.enum(['skip', 'allow']),
  paused: z.boolean(),
  nextAt: timestamp.nullable(),
  last: z
    .object({
      at: timestamp,
      result: z.enum(FIRING_RESULTS),
      error: z.string().nullable(),
      runId: z.string().nullable().describe('The last run that it started'),
    })
    .nullable(),
});
export type ScheduleView = z.infer<typeof schedule>;

const webhook = z.object({
  name: z.string(),
  url: z.string(),
  secret: z.string().describe("The secret's name"),
  fault: z.string().nullable().describe('Why it refuses every delivery'),
});
export type WebhookView = z.infer<typeof webhook>;

const byTrigger = byWorkflow.extend({ trigger: storableText });

export const listTriggers = route({
  method: 'GET',
  path: '/workflows/:name/triggers',
  summary: 'The schedules and webhooks of the live version',
  access: 'viewer',
  params: byWorkflow,
  response: z.object({ schedules: z.array(schedule), webhooks: z.array(webhook) }),
});

export const pauseSchedule = route({
  method: 'PATCH',
  path: '/workflows/:name/triggers/:trigger',
  summary: 'Pause or resume a schedule. Firings during a pause are not made up',
  access: 'operator',
  params: byTrigger,
  body: z.strictObject({ paused: z.boolean() }),
  status: 204,
});

export const receiveWebhook = route({
  method: 'POST',
  path: '/webhooks/:name/:trigger',
  ignoresKey: 'has its own key',
  summary: 'A delivery signed as Standard Webhooks says. A redelivery answers 200 with the same run',
  access: 'public',
  params: byTrigger,
  rawBody: ['application/json', '*/*'],
  maxBodyBytes: LIMITS.inputBytes,
  status: 201,
  response: z.object({ id: z.string() }),
});

const batchFormat = z.enum(['csv', 'json', 'jsonl']);
export type BatchFormat = z.infer<typeof batchFormat>;

const fileQuery = z.strictObject({
  workflow: storableText,
  format: batchFormat.optional().describe("Otherwise told by the file's first character"),
  keyColumn: z.string().optional().describe("The column that holds each run's key"),
  repeat: z
    .string()
    .max(200)
    .optional()
    .describe('Without `keyColumn`, a new value starts the same rows again'),
});
export type FileQuery = z.infer<typeof fileQuery>;

const fileUpload = {
  method: 'POST',
  access: 'operator',
  query: fileQuery,
  rawBody: ['text/csv', 'application/json', 'application/jsonl'],
  maxBodyBytes: LIMITS.batchBytes,
} as const;

const filePreview = z.object({
  format: batchFormat,
  columns: z.array(z.string()),
  total: z.number(),
  known: z.number().describe('Rows whose key already has a run, which do not start again'),
  invalid: z.number().describe('Rows with an issue. Nothing starts while there is one'),
  issues: z.array(z.object({ path: z.string(), message: z.string() })).describe('The first 100'),
  sample: z.array(z.object({ place: z.string(), input: json })).describe('The first rows, as runs get them'),
});
export type FilePreview = z.infer<typeof filePreview>;

export const previewFile = route({
  ...fileUpload,
  path: '/runs/file/preview',
  ignoresKey: 'changes nothing',
  summary: 'What a CSV, JSON or JSON Lines file would start. Stores nothing',
  response: filePreview,
});

export const startFile = route({
  ...fileUpload,
  path: '/runs/file',
  summary: 'Start a run for each row of a file, all or none. The same file does not start twice',
  status: 201,
  response: z.object({ ids: z.array(z.string()), started: z.number(), known: z.number() }),
});
