import type { RecoveryAction } from './recovery';
import { plural } from './words';

export const ACTION_LABELS: Record<RecoveryAction, string> = {
  retry: 'Retry',
  resolve: 'Resolve',
  start_over: 'Start over',
  undo: 'Undo',
  cancel: 'Cancel',
};

interface Choice {
  action: RecoveryAction;
  mode?: string | null;
}

/** A recovery's runs as they were when it was confirmed. The most common workflows and causes come first. */
export interface RecoveryScope {
  total: number;
  workflows: string[];
  causes: string[];
  /** Of its first runs. */
  keys: string[];
}

const NAMED_WORKFLOWS = 2;

export const actionName = ({ action, mode }: Choice) =>
  mode ? `${ACTION_LABELS[action]} and ${mode}` : ACTION_LABELS[action];

export const recoveryTitle = (recovery: Choice & { total: number }) =>
  `${actionName(recovery)} · ${plural(recovery.total, 'run')}`;

/** "Retry · 250 runs of renewal: payments.example.com answered 503". */
export function recoveryName(choice: Choice, { total, workflows, causes, keys }: RecoveryScope): string {
  const key = total === 1 && keys[0] ? ` (${keys[0]})` : '';
  const unnamed = workflows.length - NAMED_WORKFLOWS;
  const of = workflows.length ? ` of ${workflows.slice(0, NAMED_WORKFLOWS).join(', ')}` : '';
  const otherCauses = causes.length > 1 ? ', and other causes' : '';
  const cause = causes[0] ? `: ${causes[0]}${otherCauses}` : '';
  return `${recoveryTitle({ ...choice, total })}${key}${of}${unnamed > 0 ? ` and ${unnamed} more` : ''}${cause}`;
}
