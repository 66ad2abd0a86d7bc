import { Problem } from '@/lib/core/problem';
import { ITEM_STATES } from '@/lib/core/recovery';
import { type RunFilter, startTimes } from '@/lib/core/run-filter';
import { bind } from '@/lib/db/bind';
import { waitFilterSql } from '@/lib/features/runs';
import { searchSql } from '../search/search';

/** A cell is one combination of these. `run` and its rollups all have them. */
const CELL = ['workflow', 'version', 'status', 'kind', 'effect', 'destination', 'incident'] as const;
export const CELL_COLUMNS = CELL.join(', ');

/** No run started at or after this time has a lower id, and every earlier run has. */
export function firstRunIdAt(epochMs: number): string {
  const time = Math.max(Math.ceil(epochMs), 0).toString(16).padStart(12, '0');
  return `${time.slice(0, 8)}-${time.slice(8)}-0000-0000-000000000000`;
}

/** The part of a filter that picks cells, over `run r` or a rollup named `r`. */
export function cellFilterSql(filter: RunFilter, values: unknown[]): string {
  if (filter.outcome && !filter.recovery)
    throw Problem.of([{ path: 'outcome', message: 'needs `recovery`' }]);
  if (filter.loop !== undefined && !filter.parent)
    throw Problem.of([{ path: 'loop', message: 'needs `parent`' }]);
  const conditions = CELL.filter((column) => filter[column] !== undefined).map(
    (column) => `r.${column} = any(${bind(values, [filter[column]].flat())})`,
  );
  return conditions.join(' and ') || 'true';
}

/** Whether it keeps to a known set of runs, which has an index of its own. */
export function namesItsRuns(filter: RunFilter): boolean {
  return Boolean(filter.id || filter.parent || filter.recovery);
}

/** Whether it asks about nothing but cells and start times, which is all that the rollups know. */
export function isRolledUp(filter: RunFilter): boolean {
  return !filter.q && !namesItsRuns(filter) && !asksWhatRunsWaitFor(filter);
}

export const withoutWaits = (filter: RunFilter): RunFilter => ({
  ...filter,
  waitingFor: undefined,
  waitingOn: undefined,
});

/** Whether it asks what runs wait for, and otherwise only what `waitingRunsSql` knows. */
export function isAboutWaitingRuns(filter: RunFilter): boolean {
  return asksWhatRunsWaitFor(filter) && isRolledUp(withoutWaits(filter));
}

/** Selects the id of each run that `recovery` and `outcome` admit. A Start over's outcomes are those of its new runs. */
export function recoveryRunIdsSql({ recovery, outcome }: RunFilter, values: unknown[]): string {
  const states = outcome ? `and state = any(${bind(values, ITEM_STATES[outcome])})` : '';
  return `select coalesce(successor_id, run_id) from recovery_item where recovery_id = ${bind(values, recovery)} ${states}`;
}

/** A condition over `run r`. Its parameters are appended to `values`. */
export function runFilterSql(filter: RunFilter, values: unknown[]): string {
  const conditions = [cellFilterSql(filter, values)];
  // Only a FAILED run is in an incident. Saying so lets the planner use the index of failures.
  if (filter.incident !== undefined) conditions.push(`r.status = 'FAILED'`);
  const { from, to } = startTimes(filter);
  if (filter.from) conditions.push(`r.id >= ${bind(values, firstRunIdAt(from))}`);
  if (filter.to) conditions.push(`r.id < ${bind(values, firstRunIdAt(to))}`);
  if (filter.id) conditions.push(`r.id = any(${bind(values, filter.id)})`);
  if (filter.parent) conditions.push(`r.parent_id = ${bind(values, filter.parent)}`);
  if (filter.loop !== undefined) conditions.push(`r.parent_vertex = ${bind(values, filter.loop)}`);
  if (filter.recovery) conditions.push(`r.id in (${recoveryRunIdsSql(filter, values)})`);
  if (asksWhatRunsWaitFor(filter))
    conditions.push(`r.id in (select l.run_id from live_run l where ${waitFilterSql(filter, values)})`);
  if (filter.q) conditions.push(searchSql(filter.q, values));
  return `(${conditions.join(' and ')})`;
}

export const asksWhatRunsWaitFor = ({ waitingFor, waitingOn }: RunFilter) =>
  waitingFor !== undefined || waitingOn !== undefined;

/**
 * Stands in for `run` where only ids, start times and count dimensions are read, and holds the runs that wait as the
 * filter says. The planner drops the outer join unless the workflow or the version is asked for.
 */
export const waitingRunsSql = (filter: RunFilter, values: unknown[]) => `(
  select l.run_id as id, r.workflow, r.version, 'RUNNING' as status,
    to_timestamp(('x' || encode(substr(uuid_send(l.run_id), 1, 6), 'hex'))::bit(48)::bigint / 1000::float8) as created_at,
    null as kind, null as effect, null as destination, null as incident
  from live_run l left join run r on r.id = l.run_id where ${waitFilterSql(filter, values)})`;
