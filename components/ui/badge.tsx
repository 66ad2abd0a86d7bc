import clsx from 'clsx';
import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';

export const TONES = {
  neutral: { text: 'text-muted', tint: 'bg-subtle' },
  accent: { text: 'text-accent', tint: 'bg-accent-soft' },
  success: { text: 'text-success', tint: 'bg-success-soft' },
  warning: { text: 'text-warning', tint: 'bg-warning-soft' },
  danger: { text: 'text-danger', tint: 'bg-danger-soft' },
  violet: { text: 'text-violet', tint: 'bg-violet-soft' },
};
export type Tone = keyof typeof TONES;

interface Props {
  tone?: Tone;
  icon?: LucideIcon;
  children: ReactNode;
}

export function Badge({ tone = 'neutral', icon: Icon, children }: Props) {
  return (
    <span
      className={clsx(
        'inline-flex h-5 shrink-0 items-center gap-1 rounded px-1.5 align-middle text-xs font-medium whitespace-nowrap',
        TONES[tone].text,
        TONES[tone].tint,
      )}
    >
      {Icon && <Icon className="size-3" />}
      {children}
    </span>
  );
}

export function Kbd({ children }: { children: ReactNode }) {
  return (
    <kbd className="inline-flex h-4.5 min-w-4.5 items-center justify-center rounded border border-current/25 px-1 font-sans text-[11px] font-medium max-md:hidden">
      {children}
    </kbd>
  );
}
