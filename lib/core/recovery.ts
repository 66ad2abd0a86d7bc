import { ACTION_RULES, type ActionRules, type RunAction } from './run-actions';

export const RECOVERY_ACTIONS = ['retry', 'resolve', 'start_over', 'undo', 'cancel'] as const;
export type RecoveryAction = (typeof RECOVERY_ACTIONS)[number];

export const RESOLVE_MODES = ['continue', 'close'] as const;

export const RECOVERY_STATUSES = ['RUNNING', 'PAUSED', 'DONE', 'ABORTED'] as const;
export type RecoveryStatus = (typeof RECOVERY_STATUSES)[number];

/** What became of one run of a recovery. `pending` covers runs that are queued and runs under way. */
export const RECOVERY_OUTCOMES = ['pending', 'succeeded', 'failed_again', 'skipped'] as const;
export type RecoveryOutcome = (typeof RECOVERY_OUTCOMES)[number];

export const SKIP_REASONS = {
  wrong_status: 'The action does not apply to a run in this status',
  could_repeat_write: 'It could repeat a write that went through, or may have',
  undo_uncertain: 'A write that has an undo may or may not have gone through',
  nothing_to_undo: 'No applied step has an undo',
  several_failures: 'More than one step failed, and no vertex was named',
  other_vertex: 'It did not fail at the named vertex',
  system_run: 'It is a deployment; use its own controls',
  parent_settled: 'A run whose loop led to it was resolved, undone, cancelled or started over',
  undo_begun: 'An Undo has begun with its children, so it can only be undone, closed or started over',
  above_excepted: 'The action would also reach a run below it that was left out',
  invalid_output: "The output template fails for it, so its loop's children were left as they are",
  invalid_input: 'The input template fails for it, or the version that would run refuses its input',
  already_handled: 'Another action reached it first',
  ended_since_preview: 'It was still running at the preview',
  aborted: 'The recovery was aborted first',
} as const;
export type SkipReason = keyof typeof SKIP_REASONS;

/** The stored states of a recovery's run, by the outcome that they count as. */
export const ITEM_STATES = {
  /** `after_children` waits for its children, or to be cancelled; `passed` got beyond its failure and is still running. */
  pending: ['queued', 'after_children', 'issued', 'passed'],
  succeeded: ['succeeded'],
  /** `relapsed` failed of the cause that the recovery meant to cure. */
  failed_again: ['relapsed', 'failed'],
  skipped: ['skipped'],
} as const satisfies Record<RecoveryOutcome, readonly string[]>;
export type ItemState = (typeof ITEM_STATES)[RecoveryOutcome][number];

export function outcomeOfItem(state: ItemState): RecoveryOutcome {
  return (
    RECOVERY_OUTCOMES.find((outcome) => (ITEM_STATES[outcome] as readonly string[]).includes(state)) ??
    'pending'
  );
}

/** What a recovery is asked to do. */
type Choice = { action: RecoveryAction; mode?: (typeof RESOLVE_MODES)[number] };

export const runActionOf = ({ action, mode }: Choice): RunAction =>
  action === 'resolve' ? (mode ?? 'close') : action;

export const rulesOf = (choice: Choice): ActionRules => ACTION_RULES[runActionOf(choice)];
