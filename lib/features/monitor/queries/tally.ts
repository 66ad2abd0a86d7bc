import { firstRunIdAt } from '@/lib/core/id';
import { type RunFilter, startTimes } from '@/lib/core/run-filter';
import { COUNTED_SPANS, cutIntoSpans, wholeSpans } from '@/lib/core/time-spans';
import { bind } from '@/lib/db/bind';
import {
  DIMENSION_COLUMNS,
  dimensionFilterSql,
  isAboutWaitingRuns,
  isRolledUp,
  runFilterSql,
  waitingRunsSql,
  withoutWaits,
} from './filter';

const uncounted = (runs: string) => `select created_at as at, ${DIMENSION_COLUMNS}, 1 as runs from ${runs} r`;
const counted = (table: string) => `select at, ${DIMENSION_COLUMNS}, runs from ${table} r`;

/**
 * A tally is a subquery of `at`, the count dimensions and `runs`, whose sums are the exact counts of the matching runs.
 * If the rollups cover the filter, it reads their longest spans that fit and the changes not yet folded into them, and
 * reads `run` only for fractions of a second at the ends. Otherwise it has a row for each match in the relation `runs`.
 * With `bucketSeconds`, no row straddles two buckets of that length.
 */
export function tallySql(filter: RunFilter, values: unknown[], bucketSeconds = 0, runs = 'run'): string {
  if (isAboutWaitingRuns(filter))
    return `(${uncounted(waitingRunsSql(filter, values))} where ${runFilterSql(withoutWaits(filter), values)})`;
  if (!isRolledUp(filter)) return `(${uncounted(runs)} where ${runFilterSql(filter, values)})`;

  const dimensions = dimensionFilterSql(filter, values);
  const range = startTimes(filter);
  const between = (column: string, ends: string[]) =>
    `${dimensions} and ${column} >= ${bind(values, ends[0])} and ${column} < ${bind(values, ends[1])}`;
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
