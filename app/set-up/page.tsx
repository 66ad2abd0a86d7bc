'use client';
import { AccessFrame } from '@/components/access/access-frame';
import { AccessForm, NewPasswordField } from '@/components/access/form';
import { OneTimeLink, useRedeem, type Link } from '@/components/access/one-time-link';
import { Field, Input } from '@/components/ui/field';
import { useFields } from '@/lib/client/use-fields';
import { setUp } from '@/lib/contracts/access';

function AdminForm({ token }: Link) {
  const [values, bind] = useFields({ name: '', email: '', password: '' });
  const create = useRedeem(setUp);
  return (
    <AccessForm
      action="Create admin"
      mutation={create}
      onSubmit={() => create.mutate({ body: { ...values, token } })}
    >
      <Field label="Name" path="name">
        <Input autoComplete="name" required {...bind('name')} />
      </Field>
      <Field label="Email" path="email">
        <Input type="email" autoComplete="username" required {...bind('email')} />
      </Field>
      <NewPasswordField {...bind('password')} />
    </AccessForm>
  );
}

export default function SetUpPage() {
  return (
    <AccessFrame
      title="Create the admin"
      description="This link works once. You can add your team afterwards."
    >
      <OneTimeLink purpose="set-up">{(link) => <AdminForm {...link} />}</OneTimeLink>
    </AccessFrame>
  );
}
