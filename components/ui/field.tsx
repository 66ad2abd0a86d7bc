import clsx from 'clsx';
import { ChevronDown } from 'lucide-react';
import { createContext, useContext, useId, type ComponentProps, type ReactNode } from 'react';
import { useFieldError } from './form-errors';

const FieldContext = createContext<Pick<ComponentProps<'input'>, 'id' | 'aria-describedby' | 'aria-invalid'>>(
  {},
);

interface FieldProps {
  label: string;
  hint?: ReactNode;
  /** Where its value goes in the form's request, such as `maxRate`. The field then shows the issues there. */
  path?: string;
  /** For a form that checks as one types. */
  error?: string | false;
  className?: string;
  children: ReactNode;
}

/** Labels and describes the one control inside it. */
export function Field({ label, hint, path, error: ownError, className, children }: FieldProps) {
  const id = useId();
  const refusal = useFieldError(path);
  const error = ownError || refusal.message;
  const note = error || hint;
  return (
    <div className={clsx('flex min-w-0 flex-col gap-1.5', className)} onChange={refusal.dismiss}>
      <label htmlFor={id} className="text-xs font-medium">
        {label}
      </label>
      <FieldContext
        value={{ id, 'aria-describedby': note ? `${id}-note` : undefined, 'aria-invalid': Boolean(error) }}
      >
        {children}
      </FieldContext>
      {note && (
        <p
          id={`${id}-note`}
          role={refusal.message && 'alert'}
          className={clsx(
            'text-xs wrap-anywhere',
            error ? 'text-danger first-letter:uppercase' : 'text-muted',
          )}
        >
          {note}
        </p>
      )}
    </div>
  );
}

// Below 16px, iOS zooms the page when a control takes focus.
const CONTROL =
  'w-full min-w-0 rounded-md border border-line-strong bg-surface px-2.5 text-ink placeholder:text-muted focus-visible:-outline-offset-1 disabled:opacity-60 aria-invalid:border-danger max-md:text-[16px]';
const ONE_LINE = 'h-8 max-md:h-10';

export function Input({ className, ...props }: ComponentProps<'input'>) {
  return <input {...useContext(FieldContext)} {...props} className={clsx(CONTROL, ONE_LINE, className)} />;
}

export function Textarea({ className, ...props }: ComponentProps<'textarea'>) {
  return <textarea {...useContext(FieldContext)} {...props} className={clsx(CONTROL, 'py-1.5', className)} />;
}

/** Takes `<option>` children. Native, so a phone shows its own picker. */
export function Select({ className, ...props }: ComponentProps<'select'>) {
  return (
    <div className={clsx('relative', className)}>
      <select
        {...useContext(FieldContext)}
        {...props}
        className={clsx(CONTROL, ONE_LINE, 'appearance-none pr-7')}
      />
      <ChevronDown className="text-muted pointer-events-none absolute top-1/2 right-2 size-3.5 -translate-y-1/2" />
    </div>
  );
}

/** One `<option>` of a `Select` for each value. */
export const optionsOf = <Value extends string | number>(
  values: readonly Value[],
  labelOf: (value: Value) => string = String,
) =>
  values.map((value) => (
    <option key={value} value={value}>
      {labelOf(value)}
    </option>
  ));

/** A checkbox, or with `type="radio"` a radio button, with its label and an optional line under it. */
export function Choice({
  label,
  hint,
  ...props
}: { label: ReactNode; hint?: ReactNode } & ComponentProps<'input'>) {
  return (
    <label className="flex cursor-pointer items-start gap-2.5">
      <input type="checkbox" {...props} className="tick mt-[3px]" />
      <span className="min-w-0">
        <span className="font-medium">{label}</span>
        {hint && <span className="text-muted block text-xs">{hint}</span>}
      </span>
    </label>
  );
}
