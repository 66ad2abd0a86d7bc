'use client';
import { AccessFrame } from '@/components/access/access-frame';
import { AccessForm, NewPasswordField } from '@/components/access/form';
import { linkToken, useLink } from '@/components/access/use-link';
import { Field, Input } from '@/components/ui/field';
import { useFields } from '@/lib/client/use-fields';
import { setUp } from '@/lib/contracts/access';

export default function SetUpPage() {
  const [values, bind] = useFields({ name: '', email: '', password: '' });
  const create = useLink(setUp);
  return (
    <AccessFrame
      title="Create the admin"
      description="This link works once. You can add your team afterwards."
    >
      <AccessForm
        action="Create admin"
        mutation={create}
        onSubmit={() => create.mutate({ body: { ...values, token: linkToken() } })}
      >
        <Field label="Name">
          <Input autoComplete="name" required {...bind('name')} />
        </Field>
        <Field label="Email">
          <Input type="email" autoComplete="username" required {...bind('email')} />
        </Field>
        <NewPasswordField {...bind('password')} />
      </AccessForm>
    </AccessFrame>
  );
}
