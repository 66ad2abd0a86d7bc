'use client';
import { useState } from 'react';
import { NewPasswordField } from '@/components/access/form';
import { Button } from '@/components/ui/button';
import { Card, Facts } from '@/components/ui/card';
import { FormDialog } from '@/components/ui/dialog';
import { Field, Input } from '@/components/ui/field';
import { Loaded } from '@/components/ui/states';
import { useApi, useFormMutation } from '@/lib/client/hooks';
import { useFields } from '@/lib/client/use-fields';
import { changePassword, getMe } from '@/lib/contracts/access';
import { ROLE_LOOKS } from './role-field';
import { SettingsPage } from './settings-page';

function PasswordDialog({ onClose }: { onClose: () => void }) {
  const [body, bind] = useFields({ currentPassword: '', password: '' });
  const change = useFormMutation(changePassword, onClose, 'Password changed');
  return (
    <FormDialog
      title="Change your password"
      description="This signs you out everywhere else."
      action="Change password"
      mutation={change}
      onSubmit={() => change.mutate({ body })}
      onClose={onClose}
    >
      <Field label="Current password" path="currentPassword">
        <Input required type="password" autoComplete="current-password" {...bind('currentPassword')} />
      </Field>
      <NewPasswordField label="New password" {...bind('password')} />
    </FormDialog>
  );
}

export function Account() {
  const [isChanging, setIsChanging] = useState(false);
  return (
    <SettingsPage title="Account" description="Who you are signed in as.">
      <Loaded query={useApi(getMe, {})}>
        {({ name, email, role }) => (
          <Card className="items-start gap-4">
            <Facts facts={{ Name: name, Email: email, Role: ROLE_LOOKS[role].label }} />
            <Button onClick={() => setIsChanging(true)}>Change password</Button>
          </Card>
        )}
      </Loaded>
      {isChanging && <PasswordDialog onClose={() => setIsChanging(false)} />}
    </SettingsPage>
  );
}
