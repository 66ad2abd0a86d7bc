'use client';
import { AccessFrame } from '@/components/access/access-frame';
import { AccessForm, NewPasswordField } from '@/components/access/form';
import { linkToken, useLink } from '@/components/access/use-link';
import { useFields } from '@/lib/client/use-fields';
import { setPassword } from '@/lib/contracts/access';

export default function SetPasswordPage() {
  const [values, bind] = useFields({ password: '' });
  const save = useLink(setPassword);
  return (
    <AccessFrame title="Choose a password" description="This link works once, and signs you in.">
      <AccessForm
        action="Save and sign in"
        mutation={save}
        onSubmit={() => save.mutate({ body: { ...values, token: linkToken() } })}
      >
        <NewPasswordField {...bind('password')} />
      </AccessForm>
    </AccessFrame>
  );
}
