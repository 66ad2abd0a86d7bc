import { type RunFilter, startTimes } from '@/lib/core/run-filter';
import { COUNTED_SPANS, cutIntoSpans, wholeSpans } from '@/lib/core/time-spans';
import { bind } from '@/lib/db/bind';
import {
  CELL_COLUMNS,
  cellFilterSql,
  firstRunIdAt,
  isAboutWaitingRuns,
  isRolledUp,
  runFilterSql,
  waitingRunsSql,
  withoutWaits,
} from './filter';

const uncounted = (runs: string) => `select created_at as at, ${CELL_COLUMNS}, 1 as runs from ${runs} r`;
const counted = (table: string) => `select at, ${CELL_COLUMNS}, runs from ${table} r`;

/**
 * A subquery of `at`, the cell's columns and `runs`, whose sums are the exact counts of the matching runs. It reads
 * the longest spans that fit, the changes not yet folded into them, and runs only for parts of a second.
 * With `bucketSeconds`, no row straddles two buckets of that length. `runs` is what a search reads.
 */
export function tallySql(filter: RunFilter, values: unknown[], bucketSeconds = 0, runs = 'run'): string {
  if (isAboutWaitingRuns(filter))
    return `(${uncounted(waitingRunsSql(filter, values))} where ${runFilterSql(withoutWaits(filter), values)})`;
  if (!isRolledUp(filter)) return `(${uncounted(runs)} where ${runFilterSql(filter, values)})`;

  const cells = cellFilterSql(filter, values);
  const range = startTimes(filter);
  const between = (column: string, ends: string[]) =>
    `${cells} and ${column} >= ${bind(values, ends[0])} and ${column} < ${bind(values, ends[1])}`;
  const times = ({ from, to }: typeof range) => [from, to].map((time) => new Date(time).toISOString());

  const spans = COUNTED_SPANS.filter((seconds) => bucketSeconds % seconds === 0);
  const parts = cutIntoSpans(range, spans).map((part) =>
    part.seconds
      ? `${counted('run_count')} where seconds = ${part.seconds} and ${between('at', times(part))}`
      : `${uncounted('run')} where ${between('id', [part.from, part.to].map(firstRunIdAt))}`,
  );
  parts.push(`${counted('run_count_change')} where ${between('at', times(wholeSpans(range, 1)))}`);
  return `(${parts.join(' union all ')})`;
}
