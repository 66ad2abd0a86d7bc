import { Ban, CheckCheck, ListRestart, RotateCw, Undo2, type LucideIcon } from 'lucide-react';
import type { Incident } from '@/lib/contracts/monitor';
import type { RecoveryAction } from '@/lib/core/recovery';
import type { RunStatus } from '@/lib/core/run/status';
import type { RecoveryIntent } from './recovery-dialog';

interface ActionLook {
  label: string;
  icon: LucideIcon;
  key: string;
  /** Completes "will be". */
  done: string;
  consequence: string;
  statuses: RunStatus[];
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
    statuses: ['FAILED'],
    refusal: 'Only a failed run can be retried',
  },
  resolve: {
    label: 'Resolve',
    icon: CheckCheck,
    key: 'e',
    done: 'resolved',
    consequence: 'The failed step is not run again.',
    statuses: ['FAILED'],
    refusal: 'Only a failed run can be resolved',
  },
  start_over: {
    label: 'Start over',
    icon: ListRestart,
    key: 's',
    done: 'started over',
    consequence: 'A new run begins at the first step, with new idempotency keys, and supersedes the old one.',
    statuses: ['FAILED', 'SUCCEEDED', 'RESOLVED', 'CANCELLED', 'UNDONE'],
    refusal: 'A run that is running or superseded can’t be started over',
  },
  undo: {
    label: 'Undo',
    icon: Undo2,
    key: 'u',
    done: 'undone',
    consequence: 'The undo call of each step that went through is sent, last first.',
    statuses: ['FAILED', 'SUCCEEDED', 'RESOLVED', 'CANCELLED', 'SUPERSEDED'],
    refusal: 'A run that is running or undone can’t be undone',
  },
  cancel: {
    label: 'Cancel',
    icon: Ban,
    key: 'c',
    done: 'cancelled',
    consequence: 'Nothing new starts. Calls in flight finish and are recorded.',
    statuses: ['RUNNING'],
    refusal: 'Only a running run can be cancelled',
  },
};

/** Why an action fits none of these statuses, if so. */
export function refusalOf(action: RecoveryAction, statuses: RunStatus[]): string | false {
  return !statuses.some((status) => ACTIONS[action].statuses.includes(status)) && ACTIONS[action].refusal;
}

export function actionName({ action, mode }: { action: RecoveryAction; mode: string | null }): string {
  return mode ? `${ACTIONS[action].label} and ${mode}` : ACTIONS[action].label;
}

export function incidentIntent(action: RecoveryAction, { id, message }: Incident): RecoveryIntent {
  return { action, target: { filter: { incident: id } }, subject: `Open failures of: ${message}` };
}
