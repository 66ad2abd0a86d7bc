export const RECOVERY_STATUSES = ['RUNNING', 'PAUSED', 'DONE', 'ABORTED'] as const;
export type RecoveryStatus = (typeof RECOVERY_STATUSES)[number];

/** What became of one run of a recovery. `pending` covers runs that are queued and runs under way. */
export const RECOVERY_OUTCOMES = ['pending', 'succeeded', 'failed_again', 'skipped'] as const;
export type RecoveryOutcome = (typeof RECOVERY_OUTCOMES)[number];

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
