import { Ban, CheckCheck, ListRestart, RotateCw, Undo2, type LucideIcon } from 'lucide-react';
import type { Incident } from '@/lib/contracts/monitor';
import type { RunSummary } from '@/lib/contracts/runs';
import { type RecoveryAction, rulesOf, SKIP_REASONS, type SkipReason } from '@/lib/core/recovery';
import { ACTION_LABELS } from '@/lib/core/recovery-name';
import type { RecoveryIntent } from './recovery-dialog';

interface ActionLook {
  label: string;
  icon: LucideIcon;
  key: string;
  /** Completes "will be". */
  done: string;
  consequence: string;
  /** Why it is disabled for runs in other statuses. */
  refusal: string;
}

export const ACTIONS: Record<RecoveryAction, ActionLook> = {
  retry: {
    label: ACTION_LABELS.retry,
    icon: RotateCw,
    key: 'r',
    done: 'retried',
    consequence: 'Failed steps run again with a fresh budget. Finished steps do not.',
    refusal: 'Only a failed run can be retried',
  },
  resolve: {
    label: ACTION_LABELS.resolve,
    icon: CheckCheck,
    key: 'e',
    done: 'resolved',
    consequence: 'The failed step is not run again.',
    refusal: 'Only a failed run can be resolved',
  },
  start_over: {
    label: ACTION_LABELS.start_over,
    icon: ListRestart,
    key: 's',
    done: 'started over',
    consequence: 'A new run begins at the first step, with new idempotency keys, and supersedes the old one.',
    refusal: 'Only a failed, cancelled or undone run can be started over',
  },
  undo: {
    label: ACTION_LABELS.undo,
    icon: Undo2,
    key: 'u',
    done: 'undone',
    consequence:
      'The undo call of each step that went through is sent, last first. Child runs are undone before their parent.',
    refusal: 'Only a failed, cancelled or succeeded run can be undone',
  },
  cancel: {
    label: ACTION_LABELS.cancel,
    icon: Ban,
    key: 'c',
    done: 'cancelled',
    consequence: 'Nothing new starts, in child runs either. Calls in flight finish and are recorded.',
    refusal: 'Only a running run can be cancelled',
  },
};

/** As much as is known of a run to act on. For a filter, that is only a status. */
export type RunStanding = Pick<RunSummary, 'status'> &
  Partial<Pick<RunSummary, 'id' | 'phase' | 'abandonedBy'>>;

/** Why a recovery would skip the run for being abandoned. `ActionRules.work` has the rule. */
function abandonmentOf(action: RecoveryAction, { id, phase, abandonedBy }: RunStanding): SkipReason | false {
  const { work } = rulesOf({ action });
  if (!abandonedBy || work === 'ends' || (work === 'resumes' && phase === 'undo')) return false;
  return abandonedBy !== id ? 'parent_settled' : work === 'resumes' && 'undo_begun';
}

/** Why an action fits none of these runs, if so. */
export function refusalOf(action: RecoveryAction, runs: RunStanding[]): string | false {
  const reasons = runs
    .filter(({ status }) => rulesOf({ action }).appliesTo.includes(status))
    .map((run) => abandonmentOf(action, run));
  if (reasons.includes(false)) return false;
  return reasons[0] ? SKIP_REASONS[reasons[0]] : ACTIONS[action].refusal;
}

export function incidentIntent(action: RecoveryAction, { id, message }: Incident): RecoveryIntent {
  return { action, target: { filter: { incident: id } }, subject: `Incident: ${message}` };
}
