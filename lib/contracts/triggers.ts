import { z } from 'zod';
import { storableText } from '@/lib/core/fields';
import { LIMITS } from '@/lib/core/limits';
import { FIRING_RESULTS } from '@/lib/core/triggers/firing';
import { byWorkflow } from './fields';
import { json, route, timestamp } from './route';
import { TABLE_MEDIA_TYPES, tableOptions, tableSummary } from './table-file';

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

export const listTriggers = route('GET', '/workflows/:name/triggers', {
  summary: 'The schedules and webhooks of the live version',
  access: 'viewer',
  params: byWorkflow,
  response: z.object({ schedules: z.array(schedule), webhooks: z.array(webhook) }),
});

export const pauseSchedule = route('PATCH', '/workflows/:name/triggers/:trigger', {
  summary: 'Pause or resume a schedule. Firings during a pause are not made up',
  access: 'operator',
  params: byTrigger,
  body: z.strictObject({ paused: z.boolean() }),
});

export const receiveWebhook = route('POST', '/webhooks/:name/:trigger', {
  ignoresKey: 'has its own key',
  summary: 'A delivery signed as Standard Webhooks says. A redelivery answers 200 with the same run',
  access: 'public',
  params: byTrigger,
  rawBody: ['application/json', '*/*'],
  maxBodyBytes: LIMITS.inputBytes,
  status: 201,
  response: z.object({ id: z.string() }),
});

const fileQuery = z.strictObject({
  workflow: storableText,
  ...tableOptions.shape,
  keyColumn: storableText.max(255).optional().describe("The column that holds each run's key"),
  repeat: storableText
    .max(200)
    .optional()
    .describe('A new label starts the `repeats` again and, without `keyColumn`, the `known` rows too'),
  skipRepeats: z.stringbool().optional().describe("Leave out the preview's `repeats`, and start the rest"),
});
export type FileQuery = z.infer<typeof fileQuery>;

const fileUpload = {
  access: 'operator',
  query: fileQuery,
  rawBody: TABLE_MEDIA_TYPES,
  maxBodyBytes: LIMITS.batchBytes,
} as const;

const fileRows = z.array(z.object({ place: z.string(), input: json }));

const filePreview = tableSummary.extend({
  lastKeyColumn: z
    .string()
    .nullable()
    .describe("The key column of the workflow's last file, if this one has it"),
  total: z.number(),
  known: z.number().describe('Rows that already have a run, under any key. They do not start again'),
  repeats: z
    .number()
    .describe('Other rows that look like started ones. Nothing starts without `skipRepeats` or `repeat`'),
  firstRepeats: z.array(z.object({ place: z.string(), runId: z.string() })),
  invalid: z.number().describe('Rows with an issue. Nothing starts while there is one'),
  issues: z.array(z.object({ path: z.string(), message: z.string() })).describe('The first 100'),
  sample: fileRows.describe('The first rows, as runs get them'),
  lastRows: fileRows.describe('The last rows that are not in `sample`'),
});
export type FilePreview = z.infer<typeof filePreview>;

const fileStart = z.object({
  ids: z.array(z.string()).describe("Each row's run, new or earlier"),
  started: z.number(),
  known: z.number(),
  leftOut: tableSummary.shape.leftOut.optional(),
});
export type FileStart = z.infer<typeof fileStart>;

export const previewFile = route('POST', '/runs/file/preview', {
  ...fileUpload,
  ignoresKey: 'changes nothing',
  summary: 'What a CSV, Excel, JSON or JSON Lines file would start. Starts nothing',
  response: filePreview,
});

export const startFile = route('POST', '/runs/file', {
  ...fileUpload,
  summary: 'Start a run for each row of a file, all or none. No row starts twice unasked',
  status: 201,
  response: fileStart,
});
