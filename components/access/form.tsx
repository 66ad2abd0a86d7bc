import { useSyncExternalStore, type ReactNode } from 'react';
import { Button } from '@/components/ui/button';
import { Field, Input } from '@/components/ui/field';
import { FormErrors } from '@/components/ui/form-errors';
import type { Bound } from '@/lib/client/use-fields';
import { MIN_PASSWORD_LENGTH } from '@/lib/contracts/access';

export function NewPasswordField({ label = 'Password', ...control }: Bound & { label?: string }) {
  return (
    <Field label={label} path="password" hint={`At least ${MIN_PASSWORD_LENGTH} characters`}>
      <Input type="password" autoComplete="new-password" required {...control} />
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
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      <fieldset disabled={!isLive} className="flex min-w-0 flex-col gap-4">
        <FormErrors error={mutation.error}>{children}</FormErrors>
        <Button type="submit" variant="primary" busy={mutation.isPending}>
          {action}
        </Button>
      </fieldset>
    </form>
  );
}
