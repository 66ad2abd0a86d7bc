import clsx from 'clsx';
import {
  CheckCheck,
  CircleCheck,
  CircleDashed,
  CircleDotDashed,
  CircleSlash,
  CircleX,
  Clock,
  CornerDownRight,
  SkipForward,
  Undo2,
  type LucideIcon,
} from 'lucide-react';
import type { RunStatus, StepStatus } from '@/lib/core/status';
import { TONES, type Tone } from './badge';

export interface StatusLook {
  label: string;
  tone: Tone;
  icon: LucideIcon;
}

export const STATUS_LOOKS: Record<RunStatus | StepStatus, StatusLook> = {
  PENDING: { label: 'Not started', tone: 'neutral', icon: CircleDashed },
  RUNNING: { label: 'Running', tone: 'accent', icon: CircleDotDashed },
  WAITING: { label: 'Waiting', tone: 'warning', icon: Clock },
  SUCCEEDED: { label: 'Succeeded', tone: 'success', icon: CircleCheck },
  FAILED: { label: 'Failed', tone: 'danger', icon: CircleX },
  SKIPPED: { label: 'Skipped', tone: 'neutral', icon: SkipForward },
  RESOLVED: { label: 'Resolved', tone: 'violet', icon: CheckCheck },
  SUPERSEDED: { label: 'Superseded', tone: 'neutral', icon: CornerDownRight },
  CANCELLED: { label: 'Cancelled', tone: 'neutral', icon: CircleSlash },
  UNDONE: { label: 'Undone', tone: 'neutral', icon: Undo2 },
};

/** An icon and a word, so that status is never colour alone. Spread a `StatusLook` into it. */
export function Status({ label, tone, icon: Icon, iconOnly }: StatusLook & { iconOnly?: boolean }) {
  return (
    <span
      className={clsx(
        'relative inline-flex shrink-0 items-center gap-1.5 align-top font-medium',
        TONES[tone].text,
      )}
    >
      <Icon className="size-3.5 shrink-0" />
      <span className={iconOnly ? 'sr-only' : 'whitespace-nowrap'}>{label}</span>
    </span>
  );
}
