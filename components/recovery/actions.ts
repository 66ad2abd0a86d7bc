import { Ban, CheckCheck, ListRestart, RotateCw, Undo2, type LucideIcon } from 'lucide-react';
import type { Incident } from '@/lib/contracts/monitor';
import { type RecoveryAction, rulesOf } from '@/lib/core/recovery';
import type { RunStatus } from '@/lib/core/run/status';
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
    label: 'Retry',
    icon: RotateCw,
    key: 'r',
    done: 'retried',
    consequence: 'Failed steps run again with a fresh budget. Finished steps do not.',
    refusal: 'Only a failed run can be retried',
  },
  resolve: {
    label: 'Resolve',
    icon: CheckCheck,
    key: 'e',
    done: 'resolved',
    consequence: 'The failed step is not run again.',
    refusal: 'Only a failed run can be resolved',
  },
  start_over: {
    label: 'Start over',
    icon: ListRestart,
    key: 's',
    done: 'started over',
    consequence: 'A new run begins at the first step, with new idempotency keys, and supersedes the old one.',
    refusal: 'Only a failed, cancelled or undone run can be started over',
  },
  undo: {
    label: 'Undo',
    icon: Undo2,
    key: 'u',
    done: 'undone',
    consequence:
      'The undo call of each step that went through is sent, last first. Child runs are undone before their parent.',
    refusal: 'Only a failed, cancelled or succeeded run can be undone',
  },
  cancel: {
    label: 'Cancel',
    icon: Ban,
    key: 'c',
    done: 'cancelled',
    consequence: 'Nothing new starts, in child runs either. Calls in flight finish and are recorded.',
    refusal: 'Only a running run can be cancelled',
  },
};

/** Why an action fits none of these statuses, if so. */
export function refusalOf(action: RecoveryAction, statuses: RunStatus[]): string | false {
  return (
    !statuses.some((status) => rulesOf({ action }).appliesTo.includes(status)) && ACTIONS[action].refusal
  );
}

export function actionName({ action, mode }: { action: RecoveryAction; mode: string | null }): string {
  return mode ? `${ACTIONS[action].label} and ${mode}` : ACTIONS[action].label;
}

export function incidentIntent(action: RecoveryAction, { id, message }: Incident): RecoveryIntent {
  return { action, target: { filter: { incident: id } }, subject: `Incident: ${message}` };
}
