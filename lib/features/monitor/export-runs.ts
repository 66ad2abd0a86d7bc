import { stringify } from 'csv-stringify/sync';
import { parseFailure } from '@/lib/core/failure';
import { stringifyJson } from '@/lib/core/json';
import type { RunFilter } from '@/lib/core/run-filter';
import type { Context } from '@/lib/features/context';
import { type RunSummaryRow, toRunSummary } from '@/lib/features/runs';
import { findRunIds } from './queries/find-run-ids';
import { readSummaries } from './queries/read-summaries';

const PAGE = 1000;

const CSV_COLUMNS = [
  ...['id', 'workflow', 'version', 'status', 'key', 'trigger', 'createdAt', 'endedAt'],
  ...['vertex', 'kind', 'effect', 'destination', 'httpStatus', 'message'],
  ...['input', 'output', 'originalKey', 'waits'],
];

const FORMATS = {
  csv: {
    contentType: 'text/csv; charset=utf-8',
    // Without a byte order mark, Excel reads the file in the machine's own code page.
    head: `\uFEFF${CSV_COLUMNS.join()}\r\n`,
    lines: (rows: RunSummaryRow[]) =>
      stringify(
        rows.map((row) => ({ ...(row.error !== null && parseFailure(row.error)), ...row })),
        {
          columns: CSV_COLUMNS,
          cast: { date: (date) => date.toISOString() },
          escape_formulas: true,
          quoted_string: true,
          record_delimiter: 'windows',
        },
      ),
  },
  jsonl: {
    contentType: 'application/x-ndjson',
    head: '',
    lines: (rows: RunSummaryRow[]) => rows.map((row) => `${stringifyJson(toRunSummary(row))}\n`).join(''),
  },
};

/** Newest first, a page at a time, so a slow reader holds no connection and no snapshot. */
export async function exportRuns(
  { db }: Pick<Context, 'db'>,
  { format, ...filter }: RunFilter & { format: keyof typeof FORMATS },
): Promise<{ contentType: string; chunks: AsyncIterable<string> }> {
  const { contentType, head, lines } = FORMATS[format];
  // The first page is found before the response starts, so that a bad filter or a timeout still gets an error status.
  let ids = await findRunIds(db.reports, filter, PAGE);

  async function* chunks() {
    yield head;
    while (ids.length > 0) {
      for (let unread = ids; unread.length > 0;) {
        const { rows, used } = await readSummaries(db.reports, unread, filter);
        yield lines(rows);
        unread = unread.slice(used);
      }
      ids = ids.length < PAGE ? [] : await findRunIds(db.reports, filter, PAGE, ids.at(-1));
    }
  }
  return { contentType, chunks: chunks() };
}
