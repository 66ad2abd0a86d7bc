import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { DEPLOY_WORKFLOW } from '@/lib/core/deploy/plan';
import { ACTION_STATUSES, type RecoveryAction, type SkipReason } from '@/lib/core/recovery';
import { bind } from '../bind';
import { runFilterSql } from '../runs/filter';

type Rule = [reason: SkipReason, condition: string];

/** Over `run r`: another send of a failed step could repeat a write. */
export const RETRY_IS_UNSAFE = 'r.retry_safe_until <= now()';

export const isUndoing = (run: string) => `${run}.failed_vertices[1] like 'undo:%'`;

export const undoUnderWay = (run: string) => `${run}.status = 'RUNNING' and exists (
  select from recovery_item u where u.run_id = ${run}.id and u.state not in ('queued', 'skipped')
    and (select action from recovery where id = u.recovery_id) = 'undo' offset 0)`;

/**
 * Work that an ancestor's successor does again, that an operator has done elsewhere, or that is no longer wanted.
 * An undo may go on. What was cancelled can be started over, and the new runs can be recovered like any other.
 */
function parentSettled(action: RecoveryAction): Rule {
  const cancelled = `a.status = 'CANCELLED' and r.created_at <= a.ended_at`;
  const unfinishedSince = (run: string) =>
    `case when ${run}.status in ('FAILED', 'CANCELLED') then ${run}.created_at end`;
  // Only a `continue` lets a run succeed without a child. One resolved with it, or started over since, is wanted.
  const wentOn = `a.status = 'SUCCEEDED' and (
    select bool_and(not exists (select from recovery_item
      where run_id = line.child_id and recovery_id = u.recovery_id and state <> 'skipped' offset 0))
    from recovery_item u where u.run_id = a.id and u.state <> 'skipped' and u.acted_at >= line.unfinished_since
      and (select action from recovery where id = u.recovery_id) = 'resolve')`;
  return [
    'parent_settled',
    `r.parent_id is not null and (${isUndoing('r')}) is not true and exists (
      with recursive line(id, child_id, unfinished_since, is_settled) as (
        select r.parent_id, r.id, ${unfinishedSince('r')}, false
        union all
        select a.parent_id, a.id, ${unfinishedSince('a')},
          a.status in ('SUPERSEDED', 'RESOLVED', 'UNDONE') or ${wentOn} or ${isUndoing('a')}
          or ${undoUnderWay('a')} ${action === 'start_over' ? '' : `or ${cancelled}`}
        from line, lateral (
          select id, parent_id, status, failed_vertices, created_at, ended_at from run where id = line.id offset 0) a
      ) select from line where is_settled)`,
  ];
}

function rulesOf({ action, mode, vertex, allowRepeat }: RecoveryRequest, values: unknown[]): Rule[] {
  const guarded = (...rules: Rule[]) => (allowRepeat ? [] : rules);
  switch (action) {
    case 'retry':
      return [parentSettled(action), ...guarded(['could_repeat_write', RETRY_IS_UNSAFE])];
    case 'start_over':
      return [parentSettled(action), ...guarded(['could_repeat_write', 'r.writes is not null'])];
    case 'undo':
      return [
        ...guarded(
          ['undo_uncertain', 'r.undo_uncertain'],
          ['could_repeat_write', `${isUndoing('r')} and ${RETRY_IS_UNSAFE}`],
        ),
        ['nothing_to_undo', `r.undoable is null and (r.writes is not null or r.status = 'SUCCEEDED')`],
      ];
    case 'resolve':
      if (mode === 'close') return [];
      if (vertex === undefined)
        return [parentSettled(action), ['several_failures', 'cardinality(r.failed_vertices) > 1']];
      return [parentSettled(action), ['other_vertex', `${bind(values, vertex)} <> all(r.failed_vertices)`]];
    case 'cancel':
      return [];
  }
}

/** Over `run r`: it has ended since the preview or, of a running run, a recovery has acted on it since. */
function changedSince({ action, asOf }: RecoveryRequest, values: unknown[]): string {
  if (!asOf) return 'false';
  if (action !== 'cancel') return `r.ended_at > ${bind(values, asOf)}`;
  return `r.generation > 0 and exists (select from recovery_item u
    where u.run_id = r.id and u.state <> 'skipped' and u.acted_at > ${bind(values, asOf)} offset 0)`;
}

/** For a transaction that asks `skipReasonSql`, whose walk up the parents the planner thinks worth compiling. */
export const NO_JIT = 'set local jit = off';

/** Over `run r`: why the action must leave it alone, or null. Preview, confirmation and action all ask this. */
export function skipReasonSql(request: RecoveryRequest, values: unknown[]): string {
  const rules: Rule[] = [
    ['system_run', `r.workflow = '${DEPLOY_WORKFLOW}'`],
    ['wrong_status', `r.status <> all(${bind(values, ACTION_STATUSES[request.action])})`],
    ...rulesOf(request, values),
  ];
  // A filter leaves such runs out. One that was named, or came with its parent, is not as the operator saw it.
  if (request.asOf) {
    const changed = changedSince(request, values);
    rules.splice(
      2,
      0,
      ['already_handled', `r.generation > 0 and ${changed}`],
      ['ended_since_preview', changed],
    );
  }
  return `case ${rules.map(([reason, condition]) => `when ${condition} then '${reason}'`).join(' ')} end`;
}

function matchSql(request: RecoveryRequest, values: unknown[]): string {
  const { action, runIds, filter, asOf } = request;
  if (runIds) return `r.id = any(${bind(values, runIds)}::uuid[])`;
  // A filter must name any other status to reach it, so that none undoes every success by omission.
  const matches = runFilterSql(
    { ...filter, status: filter?.status ?? ACTION_STATUSES[action].slice(0, 1) },
    values,
  );
  if (!asOf) return matches;
  const existed = `${matches} and coalesce(r.ended_at, r.created_at) <= ${bind(values, asOf)}`;
  return action === 'cancel' ? `${existed} and not (${changedSince(request, values)})` : existed;
}

/** Over `run r`: it may have failed children. */
const MAY_BE_FAILED_LOOP = `(r.kind = 'child_failed' or cardinality(r.failed_vertices) > 1)`;

/**
 * A subquery of the request's runs, with `columns` of `run r`. Retrying a loop's parent means retrying
 * its failed children, so they are chosen with it.
 */
export function chosenRunsSql(request: RecoveryRequest, columns: string, values: unknown[]): string {
  const matches = matchSql(request, values);
  if (request.action !== 'retry') return `(select r.id, ${columns} from run r where ${matches})`;
  const isLoop = `${MAY_BE_FAILED_LOOP} and not (${changedSince(request, values)})`;
  const select = `select r.id, r.failed_vertices as loops, ${isLoop} as is_loop, ${columns} from run r`;
  return `(with recursive chosen as (
      ${select} where ${matches}
      union all
      select child.* from chosen parent, lateral (
        ${select} where r.parent_id = parent.id and r.status = 'FAILED' and r.parent_vertex = any(parent.loops)
          and (${matches}) is not true offset 0) child
      where parent.is_loop
    ) select * from chosen)`;
}
