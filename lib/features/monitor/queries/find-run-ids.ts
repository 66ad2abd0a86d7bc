import { firstRunIdAt } from '@/lib/core/id';
import { type RunFilter, startTimes } from '@/lib/core/run-filter';
import { bind } from '@/lib/db/bind';
import type { Sql } from '@/lib/db/database';
import { PLAN_FENCE } from '@/lib/db/plans';
import { searchSlices } from '../search/search-slices';
import {
  DIMENSION_COLUMNS,
  isAboutWaitingRuns,
  isRolledUp,
  namesItsRuns,
  recoveryRunIdsSql,
  runFilterSql,
  waitingRunsSql,
  withoutWaits,
} from './filter';
import { tallySql } from './tally';

/** A page is first sought among this many times its size of the newest runs, which is enough for a common match. */
const DENSE = 20;

interface Wanted {
  filter: RunFilter;
  /** From the first id, up to but not including the second. */
  ids: [string, string];
  limit: number;
}

/** One way to find a page: a query for the ids of matching runs, which must include the newest `limit` of them. */
type Strategy = (wanted: Wanted, values: unknown[]) => string;

const inRange = ({ ids }: Wanted, values: unknown[]) =>
  `id >= ${bind(values, ids[0])} and id < ${bind(values, ids[1])}`;

const amongNewest: Strategy = (wanted, values) => `
  select id from (
    select * from run where ${inRange(wanted, values)} order by id desc limit ${wanted.limit * DENSE}
  ) r where ${runFilterSql(wanted.filter, values)}`;

// The rollups say which combinations of the count dimensions match, and the index on their hash, `run_cell()`, has the
// newest runs of each. With `=` in place of row comparisons, the planner may walk the primary key past a million runs.
const byDimensions: Strategy = ({ filter, ids, limit }, values) => {
  const key = `(run_cell(${DIMENSION_COLUMNS}), id)`;
  return `
    select id from (
      select run_cell(${DIMENSION_COLUMNS}) as hash from ${tallySql(filter, values)} tally
      group by ${DIMENSION_COLUMNS} having sum(runs) > 0
    ) combinations, lateral (
      select id from run
      where ${key} >= (hash, ${bind(values, ids[0])}) and ${key} < (hash, ${bind(values, ids[1])})
      order by run_cell(${DIMENSION_COLUMNS}) desc, id desc limit ${limit}
    ) newest`;
};

const matchingIn =
  (runs: string): Strategy =>
  (wanted, values) =>
    `select id from ${runs} r where ${inRange(wanted, values)} and ${runFilterSql(wanted.filter, values)}`;

const amongWaiting: Strategy = (wanted, values) =>
  matchingIn(waitingRunsSql(wanted.filter, values))(
    { ...wanted, filter: withoutWaits(wanted.filter) },
    values,
  );

// Sorts the recovery's ids first, so that only a page of its runs is read.
const inRecovery: Strategy = (wanted, values) => {
  const { recovery, outcome, ...rest } = wanted.filter;
  return `
    select id from (
      select id from (${recoveryRunIdsSql({ recovery, outcome }, values)}) item(id)
      where ${inRange(wanted, values)} order by id desc ${PLAN_FENCE}
    ) item, lateral (select from run r where r.id = item.id and ${runFilterSql(rest, values)} ${PLAN_FENCE}) run`;
};

/** The newest matching runs with an id below `before`. */
export async function findRunIds(
  sql: Sql,
  filter: RunFilter,
  limit: number,
  before?: string,
): Promise<string[]> {
  const { from, to } = startTimes(filter);
  const end = firstRunIdAt(to);
  const wanted: Wanted = { filter, limit, ids: [firstRunIdAt(from), before && before < end ? before : end] };
  const find = async (strategy: Strategy, order = 'id', part = wanted) => {
    const values: unknown[] = [];
    const rows = await sql.query<{ id: string }>(
      `select id from (${strategy(part, values)}) found order by ${order} desc limit ${part.limit}`,
      values,
    );
    return rows.map((row) => row.id);
  };

  const scan = async () => {
    const ids: string[] = [];
    for await (const slice of searchSlices(sql, filter, wanted.ids[1])) {
      const part = { ...wanted, filter: slice.filter, limit: limit - ids.length };
      // `uuid_send(id)` sorts like `id`. With `id` itself, the planner would walk the primary key and not scan in parallel.
      ids.push(...(await find(matchingIn(slice.runs), 'uuid_send(id)', part)));
      if (ids.length === limit) break;
    }
    return ids;
  };

  if (filter.q && sql.isSerial) return scan();
  if (filter.recovery) return find(inRecovery);
  if (namesItsRuns(filter)) return find(matchingIn('run'));
  if (isAboutWaitingRuns(filter)) return find(amongWaiting);
  const newest = await find(amongNewest);
  if (newest.length === limit) return newest;
  return isRolledUp(filter) ? find(byDimensions) : scan();
}
