import { firstRunIdAt } from '@/lib/core/id';
import { MIB } from '@/lib/core/limits';
import { type RunFilter, startTimes, withoutFields } from '@/lib/core/run-filter';
import type { Sql } from '@/lib/db/database';
import { PLAN_FENCE } from '@/lib/db/plans';
import {
  asksWhatRunsWaitFor,
  NAMING_FIELDS,
  namesItsRuns,
  runFilterSql,
  WAIT_FIELDS,
} from '../queries/filter';
import { candidateIdsSql, searchedRunsSql } from './candidates';

/** Searching this much takes the embedded database some tens of milliseconds. */
const SLICE = { runs: 4000, bytes: 2 * MIB };
/** More candidates than this would take long just to list. */
const MOST_CANDIDATES = 50_000;

/** A part of a search: the runs of the relation `runs` that match `filter`. */
export interface SearchSlice {
  runs: string;
  filter: RunFilter;
}

/** The ids of the runs that an index cannot rule out, newest first. Undefined if there are too many. */
async function listCandidates(sql: Sql, filter: RunFilter): Promise<string[] | undefined> {
  const values: unknown[] = [];
  const query =
    namesItsRuns(filter) || asksWhatRunsWaitFor(filter)
      ? `select id from run r where ${runFilterSql({ ...filter, q: undefined }, values)}`
      : await candidateIdsSql(sql, filter, MOST_CANDIDATES);
  if (!query) return undefined;
  const rows = await sql.query<{ id: string }>(
    `select distinct id from (${query}) found(id) order by id desc`,
    values,
  );
  return rows.map(({ id }) => id);
}

/** The next slice is the newest runs that meet `condition`, as many as fit. Gives the lowest id in it. */
async function findSliceEnd(sql: Sql, condition: string): Promise<string | undefined> {
  const [last] = await sql.query<{ id: string }>(
    `select id from (
       select id, sum(bytes) over (order by id desc rows unbounded preceding) - bytes as bytes_before from (
         select id, octet_length(input) + coalesce(octet_length(error), 0) as bytes from run
         where ${condition} order by id desc limit ${SLICE.runs}) newest
     ) weighed where bytes_before < ${SLICE.bytes} order by id limit 1`,
  );
  return last?.id;
}

const among = (ids: string[]) => `id = any('{${ids.join()}}')`;
const runsWhere = (condition: string) => `(select * from run where ${condition} ${PLAN_FENCE})`;

/**
 * Cuts a text search into statements, newest runs first, so that a database which serves one statement at a time
 * can serve the engine between them. On PostgreSQL, or without `q`, there is one slice. `before` is an id.
 */
export async function* searchSlices(
  sql: Sql,
  filter: RunFilter,
  before?: string,
): AsyncIterable<SearchSlice, void, void> {
  if (!sql.isSerial || !filter.q) return yield { runs: await searchedRunsSql(sql, filter), filter };
  const { from, to } = startTimes(filter);
  let end = before ?? firstRunIdAt(to);

  let ids = (await listCandidates(sql, filter))?.filter((id) => id < end);
  if (ids) {
    // The list of candidates has met these conditions, and testing them again would read their runs for each slice.
    const rest = withoutFields(filter, [...NAMING_FIELDS, ...WAIT_FIELDS]);
    while (ids.length > 0) {
      const last = await findSliceEnd(sql, among(ids.slice(0, SLICE.runs)));
      const count: number = last ? ids.indexOf(last) + 1 : SLICE.runs;
      yield { runs: runsWhere(among(ids.slice(0, count))), filter: rest };
      ids = ids.slice(count);
    }
    return;
  }
  for (
    let last;
    (last = await findSliceEnd(sql, `id >= '${firstRunIdAt(from)}' and id < '${end}'`));
    end = last
  ) {
    yield { runs: runsWhere(`id >= '${last}' and id < '${end}'`), filter };
  }
}
