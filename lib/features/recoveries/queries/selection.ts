import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { rulesOf } from '@/lib/core/recovery';
import { bind } from '@/lib/db/bind';
import { asksWhatRunsWaitFor, runFilterSql } from '@/lib/features/monitor';
import { descendantsSql, holdsUp } from '../tree/descendants';
import { broughtSkipReasonSql, changedSinceSql, skipReasonSql } from './skip-rules';

const notExceptedSql = ({ exceptRunIds }: RecoveryRequest, values: unknown[]) =>
  exceptRunIds ? `r.id not in (select unnest(${bind(values, exceptRunIds)}::uuid[]))` : 'true';

/** The run was already as it is now at the time of the preview. */
function wasPreviewedSql(request: RecoveryRequest, values: unknown[]): string {
  const { action, filter = {} } = request;
  const asOf = bind(values, request.asOf);
  const conditions = [`coalesce(r.ended_at, r.created_at) <= ${asOf}`];
  if (action === 'cancel') conditions.push(`not ${changedSinceSql(request, values)}`);
  if (asksWhatRunsWaitFor(filter))
    conditions.push(`not exists (select from live_run where run_id = r.id and waiting_since > ${asOf})`);
  return conditions.join(' and ');
}

function matchSql(request: RecoveryRequest, values: unknown[]): string {
  const { runIds, filter, asOf } = request;
  if (runIds) return `r.id = any(${bind(values, runIds)}::uuid[])`;
  // A filter must name any other status to reach it, so that none undoes every success by omission.
  const status = filter?.status ?? rulesOf(request).appliesTo.slice(0, 1);
  const matches = `${runFilterSql({ ...filter, status }, values)} and ${notExceptedSql(request, values)}`;
  return asOf ? `${matches} and ${wasPreviewedSql(request, values)}` : matches;
}

/** Over `run r`: it may have failed children. */
const MAY_BE_FAILED_LOOP = `(r.kind = 'child_failed' or cardinality(r.failed_vertices) > 1)`;

const CHOSEN_COLUMNS = `r.id, r.workflow, r.version, r.status, r.phase, r.parent_id, r.generation, r.incident, r.kind,
  r.effect, r.sent, r.retry_safe_until, r.failed_vertices, r.writes, r.undoable, r.undo_uncertain, r.restored`;

/**
 * A subquery of the runs that a recovery starts with, each with its `skip_reason`. `is_loop` marks a run whose failed
 * children are chosen with it.
 */
export function chosenRunsSql(request: RecoveryRequest, values: unknown[]): string {
  const matches = matchSql(request, values);
  const bringsFailed = rulesOf(request).brings === 'failed';
  const isLoop = bringsFailed ? `${MAY_BE_FAILED_LOOP} and not ${changedSinceSql(request, values)}` : 'false';
  const select = `select ${CHOSEN_COLUMNS}, ${isLoop} as is_loop, ${skipReasonSql(request, values)} as skip_reason
    from run r`;
  if (!bringsFailed) return `(${select} where ${matches})`;
  return `(with recursive chosen as (
      ${select} where ${matches}
      union all
      select child.* from chosen parent, lateral (
        ${select} where r.parent_id = parent.id and r.status = 'FAILED' and ${holdsUp('r', 'parent')}
          and (${matches}) is not true and ${notExceptedSql(request, values)} offset 0) child
      where parent.is_loop
    ) select * from chosen)`;
}

/** The same, with the descendants that an Undo brings along when each of those runs has its turn. */
export function reachedRunsSql(request: RecoveryRequest, values: unknown[]): string {
  const chosen = chosenRunsSql(request, values);
  if (rulesOf(request).brings !== 'all') return chosen;
  return `(with recursive named as ${chosen},
      ${descendantsSql('select id, null::text from named where skip_reason is null')},
      brought as (select distinct id from below)
    select * from named where not exists (select from brought where id = named.id)
    union all
    select r.* from brought b, lateral (
      select ${CHOSEN_COLUMNS}, false, ${broughtSkipReasonSql(request, values)} from run r where id = b.id offset 0) r)`;
}
