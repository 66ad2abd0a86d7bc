import { type RunFilter, startTimes } from '@/lib/core/run-filter';
import { bind } from '@/lib/db/bind';
import type { Sql } from '@/lib/db/database';
import { searchSlices } from '../search/search-slices';
import {
  CELL_COLUMNS,
  firstRunIdAt,
  isAboutWaitingRuns,
  isRolledUp,
  namesItsRuns,
  recoveryRunIdsSql,
  runFilterSql,
  waitingRunsSql,
  withoutWaits,
} from './filter';
import { tallySql } from './tally';

/** A filter that matches one run in this many fills its page from the newest runs. */
const DENSE = 20;

interface Wanted {
  filter: RunFilter;
  /** The lowest id, and the one above the highest. */
  ids: [string, string];
  limit: number;
}
type Strategy = (wanted: Wanted, values: unknown[]) => string;

const inRange = ({ ids }: Wanted, values: unknown[]) =>
  `id >= ${bind(values, ids[0])} and id < ${bind(values, ids[1])}`;

const amongNewest: Strategy = (wanted, values) => `
  select id from (
    select * from run where ${inRange(wanted, values)} order by id desc limit ${wanted.limit * DENSE}
  ) r where ${runFilterSql(wanted.filter, values)}`;

// Row comparisons, because with `cell =` the planner may walk the primary key past a million other runs.
const byCell: Strategy = ({ filter, ids, limit }, values) => {
  const key = `(run_cell(${CELL_COLUMNS}), id)`;
  return `
    select id from (
      select run_cell(${CELL_COLUMNS}) as cell from ${tallySql(filter, values)} tally
      group by ${CELL_COLUMNS} having sum(runs) > 0
    ) cells, lateral (
      select id from run
      where ${key} >= (cell, ${bind(values, ids[0])}) and ${key} < (cell, ${bind(values, ids[1])})
      order by run_cell(${CELL_COLUMNS}) desc, id desc limit ${limit}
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
      where ${inRange(wanted, values)} order by id desc offset 0
    ) item, lateral (select from run r where r.id = item.id and ${runFilterSql(rest, values)} offset 0) run`;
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

  const search = async () => {
    const ids: string[] = [];
    for await (const slice of searchSlices(sql, filter, wanted.ids[1])) {
      const part = { ...wanted, filter: slice.filter, limit: limit - ids.length };
      // The same order, but not the primary key's, which the planner would walk in place of a parallel scan.
      ids.push(...(await find(matchingIn(slice.runs), 'uuid_send(id)', part)));
      if (ids.length === limit) break;
    }
    return ids;
  };

  if (filter.q && sql.isSerial) return search();
  if (filter.recovery) return find(inRecovery);
  if (namesItsRuns(filter)) return find(matchingIn('run'));
  if (isAboutWaitingRuns(filter)) return find(amongWaiting);
  const newest = await find(amongNewest);
  if (newest.length === limit) return newest;
  return isRolledUp(filter) ? find(byCell) : search();
}
