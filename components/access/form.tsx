'use client';
import { useState, useSyncExternalStore, type ChangeEvent, type ReactNode } from 'react';
import { Button } from '@/components/ui/button';
import { Field, Input } from '@/components/ui/field';
import { ErrorNote } from '@/components/ui/note';
import { MIN_PASSWORD_LENGTH } from '@/lib/contracts/access';

/** The values of a form's text controls, and `bind(name)` to spread on each control. */
export function useFields<Values extends Record<string, string>>(initial: Values) {
  const [values, setValues] = useState(initial);
  const bind = (name: keyof Values & string) => ({
    name,
    value: values[name],
    onChange: ({ target }: ChangeEvent<HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement>) =>
      setValues((earlier) => ({ ...earlier, [name]: target.value })),
  });
  return [values, bind] as const;
}

export type Bound = ReturnType<ReturnType<typeof useFields>[1]>;

export function NewPasswordField({ label = 'Password', ...control }: Bound & { label?: string }) {
  return (
    <Field label={label} hint={`At least ${MIN_PASSWORD_LENGTH} characters`}>
      <Input
        type="password"
        autoComplete="new-password"
        required
        minLength={MIN_PASSWORD_LENGTH}
        {...control}
      />
    </Field>
  );
}

interface Props {
  action: string;
  mutation: { error: Error | null; isPending: boolean };
  onSubmit: () => void;
  children: ReactNode;
}

const never = () => () => {};

export function AccessForm({ action, mutation, onSubmit, children }: Props) {
  // Before the script runs, the browser would submit the form itself and lose what was typed.
  const isLive = useSyncExternalStore(
    never,
    () => true,
    () => false,
  );
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      <fieldset disabled={!isLive} className="flex min-w-0 flex-col gap-4">
        {children}
        <ErrorNote error={mutation.error} />
        <Button type="submit" variant="primary" busy={mutation.isPending}>
          {action}
        </Button>
      </fieldset>
    </form>
  );
}
