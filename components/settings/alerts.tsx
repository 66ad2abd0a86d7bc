'use client';
import { Bell, CircleCheck, CircleDashed, CircleX, Clock, Send } from 'lucide-react';
import { Button } from '@/components/ui/button';
import { Section } from '@/components/ui/card';
import { FormDialog } from '@/components/ui/dialog';
import { Field, Input, optionsOf, Select } from '@/components/ui/field';
import { ListTable } from '@/components/ui/list-table';
import { RelativeTime } from '@/components/ui/relative-time';
import { EmptyState, Loaded } from '@/components/ui/states';
import { Status } from '@/components/ui/status';
import { Table, type Column } from '@/components/ui/table';
import { useApi, useApiList, useApiMutation, useFormMutation } from '@/lib/client/hooks';
import { useFields } from '@/lib/client/use-fields';
import * as routes from '@/lib/contracts/alerts';
import { ALERT_FORMATS, type AlertFormat } from '@/lib/core/alert';
import { plural } from '@/lib/core/words';
import { actionsColumn, RemoveButton, ShownOnceDialog } from './dialogs';
import { SettingsPage } from './settings-page';

const FORMATS: Record<AlertFormat, { label: string; hint: string }> = {
  slack: { label: 'Slack', hint: "For Slack's incoming webhooks, and services that take the same messages." },
  webhook: { label: 'Signed webhook', hint: 'JSON for your own receiver, signed as in Standard Webhooks.' },
};

const DELIVERY_LOOKS = {
  PENDING: { label: 'Sending', tone: 'accent', icon: Clock },
  DELIVERED: { label: 'Delivered', tone: 'success', icon: CircleCheck },
  FAILED: { label: 'Failed', tone: 'danger', icon: CircleX },
} as const;

function AddDialog({ onClose }: { onClose: () => void }) {
  const [body, bind] = useFields({ name: '', format: 'slack' as AlertFormat, url: '' });
  const add = useFormMutation(routes.createAlertChannel, ({ secret }) => secret ?? onClose());
  if (add.data?.secret) {
    return (
      <ShownOnceDialog
        title="Copy the signing secret now"
        description="Your receiver checks each alert's signature with it. It is not shown again."
        text={add.data.secret}
        onClose={onClose}
      />
    );
  }
  return (
    <FormDialog
      title="Add a channel"
      action="Add channel"
      mutation={add}
      onSubmit={() => add.mutate({ body })}
      onClose={onClose}
    >
      <Field label="Name" path="name">
        <Input required autoComplete="off" {...bind('name')} />
      </Field>
      <Field label="Format" hint={FORMATS[body.format].hint}>
        <Select {...bind('format')}>{optionsOf(ALERT_FORMATS, (format) => FORMATS[format].label)}</Select>
      </Field>
      <Field label="URL" path="url" hint="Stored encrypted. Only its host is shown afterwards.">
        <Input required type="url" autoComplete="off" {...bind('url')} />
      </Field>
    </FormDialog>
  );
}

function TestButton({ channel: { id, name } }: { channel: routes.AlertChannel }) {
  const test = useApiMutation(routes.testAlertChannel, { success: `${name} took the test` });
  return (
    <Button
      size="sm"
      icon={Send}
      needs="admin"
      busy={test.isPending}
      onClick={() => test.mutate({ params: { id } })}
    >
      Send a test
    </Button>
  );
}

function ChannelHealth({ failingSince, lastError, lastDeliveredAt }: routes.AlertChannel) {
  if (failingSince) {
    return (
      <>
        <Status {...DELIVERY_LOOKS.FAILED} label="Failing" />
        <div className="text-muted text-xs wrap-anywhere">
          {lastError} · began <RelativeTime at={failingSince} />
        </div>
      </>
    );
  }
  if (!lastDeliveredAt) return <Status label="Not tried yet" tone="neutral" icon={CircleDashed} />;
  return (
    <>
      <Status {...DELIVERY_LOOKS.DELIVERED} label="Working" />
      <div className="text-muted text-xs">
        Last delivered <RelativeTime at={lastDeliveredAt} />
      </div>
    </>
  );
}

const CHANNEL_COLUMNS: Column<routes.AlertChannel>[] = [
  { header: 'Channel', cell: ({ name }) => <span className="font-medium wrap-anywhere">{name}</span> },
  { header: 'Status', cell: (channel) => <ChannelHealth {...channel} /> },
  { header: 'Format', secondary: true, cell: ({ format }) => FORMATS[format].label },
  { header: 'Host', secondary: true, cell: ({ host }) => <code>{host}</code> },
  actionsColumn((channel) => (
    <>
      <TestButton channel={channel} />
      <RemoveButton
        verb="Remove"
        name={channel.name}
        consequence="It gets no more alerts, and its history goes with it."
        route={routes.deleteAlertChannel}
        input={{ params: { id: channel.id } }}
      />
    </>
  )),
];

const DELIVERY_COLUMNS: Column<routes.AlertDelivery>[] = [
  {
    header: 'Alert',
    className: 'wrap-anywhere',
    cell: ({ text, error, attempts }) => (
      <>
        <div className="line-clamp-3">{text}</div>
        {error && (
          <div className="text-muted text-xs">
            {error}, {plural(attempts, 'try', 'tries')}
          </div>
        )}
      </>
    ),
  },
  { header: 'Channel', secondary: true, className: 'whitespace-nowrap', cell: ({ channel }) => channel },
  { header: 'Status', cell: ({ status }) => <Status {...DELIVERY_LOOKS[status]} /> },
  { header: 'When', secondary: true, cell: ({ createdAt }) => <RelativeTime at={createdAt} /> },
];

export function Alerts() {
  const channels = useApiList(routes.listAlertChannels, {}, { everyMs: 3000 });
  const deliveries = useApi(routes.listAlertDeliveries, {}, { everyMs: 3000 });
  return (
    <SettingsPage
      title="Alerts"
      description="One message when an incident opens or closes, its failing steps work again, a recovery pauses or a deploy rolls back."
      add={{ label: 'Add channel', dialog: (close) => <AddDialog onClose={close} /> }}
    >
      <ListTable list={channels} label="Channels" columns={CHANNEL_COLUMNS} rowKey="id">
        <EmptyState icon={Bell} title="Nobody is told when runs fail">
          Add a Slack channel or a webhook of your own.
        </EmptyState>
      </ListTable>
      {Boolean(channels.data?.length) && (
        <Section title="Recent alerts" className="mt-3">
          <Loaded query={deliveries}>
            {({ items }) =>
              items.length ? (
                <Table label="Recent alerts" columns={DELIVERY_COLUMNS} rows={items} rowKey="id" />
              ) : (
                <p className="text-muted">No alert has been sent in the last 30 days.</p>
              )
            }
          </Loaded>
        </Section>
      )}
    </SettingsPage>
  );
}
