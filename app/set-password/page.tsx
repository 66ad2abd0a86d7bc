'use client';
import { AccessFrame } from '@/components/access/access-frame';
import { AccessForm, NewPasswordField } from '@/components/access/form';
import { OneTimeLink, useRedeem, type Link } from '@/components/access/one-time-link';
import { Field, Input } from '@/components/ui/field';
import { useFields } from '@/lib/client/use-fields';
import { setPassword } from '@/lib/contracts/access';

function PasswordForm({ token, email }: Link) {
  const [values, bind] = useFields({ password: '' });
  const save = useRedeem(setPassword);
  return (
    <AccessForm
      action="Save and sign in"
      mutation={save}
      onSubmit={() => save.mutate({ body: { ...values, token } })}
    >
      {/* An input, so that a password manager files the new password under this address. */}
      <Field label="Account">
        <Input readOnly type="email" autoComplete="username" className="bg-subtle!" value={email ?? ''} />
      </Field>
      <NewPasswordField {...bind('password')} />
    </AccessForm>
  );
}

export default function SetPasswordPage() {
  return (
    <AccessFrame title="Choose a password" description="A password link works once, and signs you in.">
      <OneTimeLink purpose="password">{(link) => <PasswordForm {...link} />}</OneTimeLink>
    </AccessFrame>
  );
}
