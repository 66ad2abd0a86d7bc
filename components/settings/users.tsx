'use client';
import { Link2, Trash2, Users as UsersIcon } from 'lucide-react';
import { useState } from 'react';
import { Badge } from '@/components/ui/badge';
import { IconButton } from '@/components/ui/button';
import { FormDialog } from '@/components/ui/dialog';
import { Field, Input, Select } from '@/components/ui/field';
import { ListTable } from '@/components/ui/list-table';
import { RelativeTime } from '@/components/ui/relative-time';
import { EmptyState } from '@/components/ui/states';
import type { Column } from '@/components/ui/table';
import { useApiList, useApiMutation, useFormMutation } from '@/lib/client/hooks';
import { useFields } from '@/lib/client/use-fields';
import { createPasswordLink, inviteUser, listUsers, type User } from '@/lib/contracts/access';
import type { Role } from '@/lib/contracts/route';
import { ChangeUserDialog } from './change-user-dialog';
import { actionsColumn, ShownOnceDialog } from './dialogs';
import { OpenLinks } from './open-links';
import { ROLE_OPTIONS, RoleField } from './role-field';
import { SettingsPage } from './settings-page';

function LinkDialog({ name, link, onClose }: { name: string; link: string; onClose: () => void }) {
  return (
    <ShownOnceDialog
      title={`Send this link to ${name}`}
      description="It lets them choose a password. It works once, within three days, and is not shown again."
      text={link}
      onClose={onClose}
    />
  );
}

function InviteDialog({ onClose }: { onClose: () => void }) {
  const [body, bind] = useFields({ name: '', email: '', role: 'viewer' as Role });
  const invite = useFormMutation(inviteUser);
  if (invite.data) return <LinkDialog name={body.name} link={invite.data.link} onClose={onClose} />;
  return (
    <FormDialog
      title="Add a user"
      action="Add user"
      mutation={invite}
      onSubmit={() => invite.mutate({ body })}
      onClose={onClose}
    >
      <Field label="Name" path="name">
        <Input required autoComplete="off" {...bind('name')} />
      </Field>
      <Field label="Email" path="email" hint="What they sign in with. Seawall sends no mail.">
        <Input required type="email" autoComplete="off" {...bind('email')} />
      </Field>
      <RoleField {...bind('role')} />
    </FormDialog>
  );
}

function RoleControl({ user }: { user: User }) {
  const [chosen, setChosen] = useState<Role>();
  return (
    <>
      <Select
        aria-label={`Role of ${user.name}`}
        className="w-28 max-md:w-29"
        value={user.role}
        onChange={({ target }) => setChosen(target.value as Role)}
      >
        {ROLE_OPTIONS}
      </Select>
      {chosen && <ChangeUserDialog user={user} role={chosen} onClose={() => setChosen(undefined)} />}
    </>
  );
}

function RemoveUserButton({ user }: { user: User }) {
  const [isAsking, setIsAsking] = useState(false);
  return (
    <>
      <IconButton icon={Trash2} label={`Remove ${user.name}`} onClick={() => setIsAsking(true)} />
      {isAsking && <ChangeUserDialog user={user} role={null} onClose={() => setIsAsking(false)} />}
    </>
  );
}

function PasswordLinkButton({ user: { id, name } }: { user: User }) {
  const create = useApiMutation(createPasswordLink);
  return (
    <>
      <IconButton
        icon={Link2}
        label={`Password link for ${name}`}
        busy={create.isPending}
        onClick={() => create.mutate({ params: { id } })}
      />
      {create.data && <LinkDialog name={name} link={create.data.link} onClose={create.reset} />}
    </>
  );
}

const COLUMNS: Column<User>[] = [
  {
    header: 'User',
    className: 'w-1/2 max-w-0 *:truncate max-md:w-full',
    cell: ({ name, email }) => (
      <>
        <div className="font-medium">{name}</div>
        <div className="text-muted text-xs">{email}</div>
      </>
    ),
  },
  { header: 'Role', cell: (user) => <RoleControl user={user} /> },
  {
    header: 'Last sign-in',
    secondary: true,
    cell: ({ lastSignInAt }) => (lastSignInAt ? <RelativeTime at={lastSignInAt} /> : <Badge>Invited</Badge>),
  },
  actionsColumn((user) => (
    <>
      <PasswordLinkButton user={user} />
      <RemoveUserButton user={user} />
    </>
  )),
];

function UserTables() {
  const users = useApiList(listUsers, {});
  return (
    <>
      <ListTable list={users} label="Users" columns={COLUMNS} rowKey="id">
        <EmptyState icon={UsersIcon} title="No users yet" />
      </ListTable>
      <OpenLinks users={users.data ?? []} />
    </>
  );
}

export function Users() {
  return (
    <SettingsPage
      title="Users"
      description="Who can sign in, and what they may do."
      add={{ label: 'Add user', dialog: (close) => <InviteDialog onClose={close} /> }}
      adminOnly
    >
      <UserTables />
    </SettingsPage>
  );
}
