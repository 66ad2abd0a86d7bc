import { Section } from '@/components/ui/card';
import { RelativeTime } from '@/components/ui/relative-time';
import { Table, type Column } from '@/components/ui/table';
import { cancelPasswordLink, type User } from '@/lib/contracts/access';
import { actionsColumn, RemoveButton } from './dialogs';

type OpenLink = User & NonNullable<User['passwordLink']>;

const COLUMNS: Column<OpenLink>[] = [
  {
    header: 'For',
    className: 'wrap-anywhere',
    cell: ({ email, createdBy }) => (
      <>
        <div className="font-medium">{email}</div>
        <div className="text-muted text-xs">Made by {createdBy}</div>
      </>
    ),
  },
  { header: 'Expires', cell: ({ expiresAt }) => <RelativeTime at={expiresAt} /> },
  actionsColumn(({ id, name }) => (
    <RemoveButton
      verb="Cancel"
      name={`the link for ${name}`}
      action="Cancel link"
      consequence="It stops working at once. Their password, if they have one, stays as it is."
      route={cancelPasswordLink}
      input={{ params: { id } }}
    />
  )),
];

export function OpenLinks({ users }: { users: User[] }) {
  const links = users.flatMap((user) => (user.passwordLink ? [{ ...user, ...user.passwordLink }] : []));
  return (
    links.length > 0 && (
      <Section
        title="Open password links"
        description="Whoever holds one can choose that user's password and sign in."
        className="mt-3"
      >
        <Table label="Open password links" columns={COLUMNS} rows={links} rowKey="id" />
      </Section>
    )
  );
}
