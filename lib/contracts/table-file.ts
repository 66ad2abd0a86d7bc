import { z } from 'zod';
import { timeZoneName } from '@/lib/core/fields';

export const tableFormat = z.enum(['csv', 'xlsx', 'json', 'jsonl']);
export type TableFormat = z.infer<typeof tableFormat>;

export const TABLE_MEDIA_TYPES = [
  'text/csv',
  'application/json',
  'application/jsonl',
  'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
] as const;

/** Each settles something that a file may leave open. The refusal names the option in `issues`, with its `choices`. */
export const tableOptions = z.object({
  format: tableFormat.optional().describe("Otherwise told by the file's first bytes"),
  encoding: z.string().max(40).optional().describe('Of text with no byte order mark. UTF-8 by default'),
  sheet: z.string().max(200).optional().describe("The name of a workbook's sheet"),
  headerLine: z.coerce.number().int().min(1).optional().describe('The line that names the columns'),
  decimal: z.enum(['point', 'comma']).optional().describe('What stands before the fraction of a number'),
  dateOrder: z.enum(['day-first', 'month-first']).optional().describe('How to read 03/04/2027'),
  timeZone: timeZoneName.optional().describe('Of times that have none'),
  totals: z.enum(['skip', 'keep']).optional().describe('What to do with rows that look like totals or notes'),
});
export type TableOptions = z.infer<typeof tableOptions>;

export const tableSummary = z.object({
  format: tableFormat,
  sheet: z.string().optional().describe('The sheet that was read'),
  sheets: z.array(z.string()).optional().describe('All sheets that hold anything'),
  columns: z.array(z.string()),
  leftOut: z
    .array(z.object({ place: z.string(), text: z.string(), reason: z.enum(['title', 'totals']) }))
    .describe('What stands above the header, and rows of totals or notes. The first 100'),
});
export type TableSummary = z.infer<typeof tableSummary>;
