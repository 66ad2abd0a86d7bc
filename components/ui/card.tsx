import clsx from 'clsx';
import type { ReactNode } from 'react';

interface Props {
  title?: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
  className?: string;
  children: ReactNode;
}

/** A heading over content that has its own frame, such as a table. */
export function Section({ title, description, actions, className, children }: Props) {
  return (
    <section className={clsx('flex min-w-0 flex-col gap-3', className)}>
      {title && (
        <div className="flex flex-wrap items-center gap-2">
          <div className="min-w-0 flex-1 basis-32">
            <h2 className="font-semibold">{title}</h2>
            {description && <p className="text-muted">{description}</p>}
          </div>
          {actions}
        </div>
      )}
      {children}
    </section>
  );
}

export function Card({ className, ...props }: Props) {
  return <Section {...props} className={clsx('bg-surface rounded-lg border p-4', className)} />;
}

/** Labelled values in a wrapping row. `large` is for headline figures. Falsy entries are left out. */
export function Facts({ facts, large }: { facts: Record<string, ReactNode>; large?: boolean }) {
  return (
    <dl className="flex flex-wrap gap-x-6 gap-y-3 md:gap-x-8">
      {Object.entries(facts)
        .filter(([, value]) => Boolean(value) || value === 0)
        .map(([label, value]) => (
          <div key={label} className="min-w-0">
            <dt className="text-muted text-xs">{label}</dt>
            <dd className={clsx('mt-0.5 wrap-anywhere tabular-nums', large && 'text-xl font-semibold')}>
              {value}
            </dd>
          </div>
        ))}
    </dl>
  );
}
