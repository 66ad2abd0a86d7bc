import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { DEPLOY_WORKFLOW } from '@/lib/core/deploy/plan';
import { rulesOf, runActionOf, type SkipReason } from '@/lib/core/recovery';
import { ACTION_RULES, type ActionRules, type RunAction } from '@/lib/core/run-actions';
import { bind } from '@/lib/db/bind';
import { anyDescendant } from '../tree/descendants';

// Every condition here is over `run r`.
type Rule = [reason: SkipReason, condition: string];

/** Another send of a failed step could repeat a write. */
export const RETRY_IS_UNSAFE = 'r.retry_safe_until <= now()';

const ABANDONMENT: Record<ActionRules['work'], Rule[]> = {
  resumes: [
    ['parent_settled', `r.phase = 'forward' and r.abandoned_by <> r.id`],
    ['undo_begun', `r.phase = 'forward' and r.abandoned_by = r.id`],
  ],
  replaces: [['parent_settled', 'r.abandoned_by <> r.id']],
  ends: [],
};

const statusIn = (run: string, { appliesTo }: ActionRules) =>
  `${run}.status in (${appliesTo.map((status) => `'${status}'`).join()})`;

/** A run that wrote nothing and did not succeed counts as undone at no cost. */
const hasOwnUndo = (run: string) =>
  `(${run}.undoable is not null or (${run}.writes is null and ${run}.status <> 'SUCCEEDED'))`;

const HAS_UNDO_BELOW = anyDescendant(
  `d.status = 'RUNNING' or d.phase = 'undo' or (${statusIn('d', ACTION_RULES.undo)} and ${hasOwnUndo('d')})`,
);

/** A run's row knows what its children had done when it ended. They may have gone on since. */
const HAS_WRITES = `r.writes is not null or ${anyDescendant(`d.writes is not null or d.status = 'RUNNING'`)}`;

/** What `allowRepeat` overrides. */
const GUARDS: Record<RunAction, Rule[]> = {
  retry: [['could_repeat_write', RETRY_IS_UNSAFE]],
  continue: [['could_repeat_write', 'r.restored']],
  close: [],
  start_over: [['could_repeat_write', HAS_WRITES]],
  undo: [
    ['undo_uncertain', 'r.undo_uncertain'],
    ['could_repeat_write', `r.phase = 'undo' and ${RETRY_IS_UNSAFE}`],
  ],
  cancel: [],
};

/** Where the action would have nothing to act on. */
function fitRules(request: RecoveryRequest, values: unknown[]): Rule[] {
  const { vertex } = request;
  switch (runActionOf(request)) {
    case 'continue':
      return vertex === undefined
        ? [['several_failures', 'cardinality(r.failed_vertices) > 1']]
        : [['other_vertex', `${bind(values, vertex)} <> all(r.failed_vertices)`]];
    case 'undo':
      return [['nothing_to_undo', `not ${hasOwnUndo('r')} and not ${HAS_UNDO_BELOW}`]];
    case 'cancel':
      return [['already_handled', `r.phase = 'forward' and r.abandoned_by is not null`]];
    default:
      return [];
  }
}

/** It has ended since the preview or, if it is running, has been resumed since. */
export function changedSinceSql({ action, asOf }: RecoveryRequest, values: unknown[]): string {
  if (!asOf) return 'false';
  return `coalesce(r.${action === 'cancel' ? 'resumed_at' : 'ended_at'} > ${bind(values, asOf)}, false)`;
}

function firstOf(request: RecoveryRequest, values: unknown[], changes: Rule[]): string {
  const action = runActionOf(request);
  const rules: Rule[] = [
    ['system_run', `r.workflow = '${DEPLOY_WORKFLOW}'`],
    ['wrong_status', `not ${statusIn('r', rulesOf(request))}`],
    ...changes,
    ...ABANDONMENT[rulesOf(request).work],
    ...(request.allowRepeat ? [] : GUARDS[action]),
    ...fitRules(request, values),
  ];
  return `case ${rules.map(([reason, condition]) => `when ${condition} then '${reason}'`).join(' ')} end`;
}

/** An action that abandons a run's descendants cannot spare one of them, so it must spare that one's ancestors. */
function exceptionRules(request: RecoveryRequest, values: unknown[]): Rule[] {
  const { exceptRunIds } = request;
  if (!exceptRunIds?.length || rulesOf(request).abandons === 'none') return [];
  const ancestors = `with recursive above(id) as (
      select parent_id from run where id = any(${bind(values, exceptRunIds)}::uuid[])
      union
      select p.parent_id from above a, lateral (select parent_id from run where id = a.id offset 0) p
    ) select id from above where id is not null`;
  return [['above_excepted', `r.id in (${ancestors})`]];
}

/** Why the action must leave the run alone, or null. Preview, confirmation and action all ask this. */
export function skipReasonSql(request: RecoveryRequest, values: unknown[]): string {
  // A filter leaves such runs out. A run that was named, or a failed child of one, is not as the operator saw it.
  const changed = changedSinceSql(request, values);
  return firstOf(request, values, [
    ['already_handled', `r.generation > 0 and ${changed}`],
    ['ended_since_preview', changed],
    ...exceptionRules(request, values),
  ]);
}

/**
 * The same for a run that an Undo of its ancestor brings along. The operator meant whatever it has done by now, so
 * it is cancelled first if it is running. Only another Undo of it is not overtaken.
 */
export function broughtSkipReasonSql(request: RecoveryRequest, values: unknown[]): string {
  const changed = changedSinceSql(request, values);
  return `case when r.status = 'RUNNING' then case when r.phase = 'undo' then 'already_handled' end
    else ${firstOf(request, values, [['already_handled', `r.phase = 'undo' and ${changed}`]])} end`;
}
