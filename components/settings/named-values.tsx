'use client';
import clsx from 'clsx';
import { Braces, KeyRound, Pencil } from 'lucide-react';
import { useState } from 'react';
import { IconButton } from '@/components/ui/button';
import { FormDialog } from '@/components/ui/dialog';
import { Choice, Field, Input, Textarea } from '@/components/ui/field';
import { ListTable } from '@/components/ui/list-table';
import { Note } from '@/components/ui/note';
import { RelativeTime } from '@/components/ui/relative-time';
import { EmptyState } from '@/components/ui/states';
import type { Column } from '@/components/ui/table';
import { type ApiList, useApiList, useFormMutation } from '@/lib/client/hooks';
import { useFields } from '@/lib/client/use-fields';
import * as routes from '@/lib/contracts/secrets';
import { actionsColumn, RemoveButton } from './dialogs';
import { SettingsPage } from './settings-page';

const KINDS = {
  secret: {
    title: 'Secrets',
    description: 'Credentials that calls send. They are stored encrypted and never shown again.',
    icon: KeyRound,
    root: 'secrets',
    example: 'PAYMENTS',
    list: routes.listSecrets,
    set: routes.setSecret,
    remove: routes.deleteSecret,
  },
  variable: {
    title: 'Variables',
    description: 'Plain values, such as a host, that let one definition serve staging and production.',
    icon: Braces,
    root: 'vars',
    example: 'BILLING_URL',
    list: routes.listVariables,
    set: routes.setVariable,
    remove: routes.deleteVariable,
  },
} as const;

type Kind = keyof typeof KINDS;
type Row = routes.Secret & { value?: string };

const reference = (kind: Kind, name: string) => `{{ ${KINDS[kind].root}.${name || KINDS[kind].example} }}`;

function ValueDialog({
  kind,
  row,
  rows,
  onClose,
}: {
  kind: Kind;
  row?: Row;
  rows: Row[];
  onClose: () => void;
}) {
  const [typed, bind] = useFields({ name: row?.name ?? '', value: row?.value ?? '' });
  const name = typed.name.trim();
  // Copying a key tends to bring a space along, which a hidden value gives no way to see.
  const [trims, setTrims] = useState(kind === 'secret');
  const value = trims ? typed.value.trim() : typed.value;
  const save = useFormMutation(KINDS[kind].set, onClose, `Saved ${name}`);
  return (
    <FormDialog
      title={row ? `Change ${row.name}` : `Add a ${kind}`}
      action="Save"
      mutation={save}
      // Saving an unchanged value would overwrite whatever a colleague has stored since the list was loaded.
      disabledReason={value === row?.value && 'Nothing has changed'}
      onSubmit={() => save.mutate({ params: { name }, body: { value } })}
      onClose={onClose}
    >
      {!row && (
        <Field
          label="Name"
          path="name"
          hint={
            <>
              In a definition: <code>{reference(kind, name)}</code>
            </>
          }
        >
          <Input required className="font-mono" autoComplete="off" spellCheck={false} {...bind('name')} />
        </Field>
      )}
      <Field label="Value" path="value">
        {/* Not a password input, which would drop the line breaks of a pasted PEM key. */}
        <Textarea
          required={kind === 'secret'}
          className={clsx('font-mono', kind === 'secret' && '[-webkit-text-security:disc]')}
          autoFocus={Boolean(row)}
          autoComplete="off"
          autoCapitalize="off"
          spellCheck={false}
          {...bind('value')}
        />
      </Field>
      {typed.value !== typed.value.trim() && (
        <Choice
          label="Trim the value"
          hint="It starts or ends with a space or a line break."
          checked={trims}
          onChange={({ target }) => setTrims(target.checked)}
        />
      )}
      {!row && !save.isSuccess && rows.some((other) => other.name === name) && (
        <Note tone="warning">{name} already exists. Saving replaces its value.</Note>
      )}
    </FormDialog>
  );
}

export function NamedValues({ kind }: { kind: Kind }) {
  const { title, description, icon, list, remove } = KINDS[kind];
  const query: ApiList<Row> = useApiList(list, {});
  const rows = query.data ?? [];
  const [edited, setEdited] = useState<Row>();

  const columns: Column<Row>[] = [
    {
      header: 'Name',
      className: 'wrap-anywhere',
      cell: (row) => <code className="font-medium">{row.name}</code>,
    },
    {
      header: 'Value',
      secondary: kind === 'secret',
      cell: ({ value }) =>
        value === undefined ? (
          <span className="text-muted">Hidden</span>
        ) : (
          <code className="line-clamp-2 whitespace-pre-wrap wrap-anywhere">{value}</code>
        ),
    },
    { header: 'Changed', secondary: kind === 'variable', cell: (row) => <RelativeTime at={row.updatedAt} /> },
    { header: 'By', secondary: true, className: 'text-muted wrap-anywhere', cell: (row) => row.updatedBy },
    actionsColumn((row) => (
      <>
        <IconButton icon={Pencil} label={`Change ${row.name}`} needs="admin" onClick={() => setEdited(row)} />
        <RemoveButton
          verb="Delete"
          name={row.name}
          consequence="Steps that use it will fail until it is added again."
          route={remove}
          input={{ params: { name: row.name } }}
        />
      </>
    )),
  ];

  return (
    <SettingsPage
      title={title}
      description={description}
      add={{
        label: `Add ${kind}`,
        dialog: (close) => <ValueDialog kind={kind} rows={rows} onClose={close} />,
      }}
    >
      <ListTable list={query} label={title} columns={columns} rowKey="name">
        <EmptyState icon={icon} title={`No ${kind}s yet`}>
          Add one, then write <code className="whitespace-nowrap">{reference(kind, '')}</code> in a
          definition.
        </EmptyState>
      </ListTable>
      {edited && <ValueDialog kind={kind} row={edited} rows={rows} onClose={() => setEdited(undefined)} />}
    </SettingsPage>
  );
}
