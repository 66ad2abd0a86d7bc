'use client';
import { LifeBuoy } from 'lucide-react';
import { ButtonLink } from '@/components/ui/button';
import { ListTable } from '@/components/ui/list-table';
import { Page } from '@/components/ui/page';
import { RelativeTime } from '@/components/ui/relative-time';
import { EmptyState } from '@/components/ui/states';
import type { Column } from '@/components/ui/table';
import { useApiList } from '@/lib/client/hooks';
import { listRecoveries, type Recovery } from '@/lib/contracts/recoveries';
import { outcomeSummary, RecoveryMeter, RecoveryStatus } from './progress';

const COLUMNS: Column<Recovery>[] = [
  {
    header: 'Recovery',
    cell: ({ name }) => (
      <span title={name} className="line-clamp-2 wrap-anywhere md:line-clamp-1">
        {name}
      </span>
    ),
    className: 'max-md:w-full max-md:py-1.5 md:min-w-72',
  },
  { header: 'Status', cell: (recovery) => <RecoveryStatus recovery={recovery} /> },
  {
    header: 'Outcome',
    secondary: true,
    cell: (recovery) => (
      <div className="flex items-center gap-3 whitespace-nowrap tabular-nums">
        <div aria-hidden className="w-20 shrink-0">
          <RecoveryMeter recovery={recovery} />
        </div>
        {outcomeSummary(recovery)}
      </div>
    ),
  },
  {
    header: 'Reason',
    secondary: true,
    cell: ({ reason }) => reason,
    className: 'w-full max-w-0 truncate text-muted',
  },
  { header: 'By', secondary: true, cell: ({ actor }) => actor, className: 'max-w-48 truncate' },
  {
    header: 'Started',
    numeric: true,
    cell: ({ createdAt }) => <RelativeTime at={createdAt} />,
    className: 'text-muted',
  },
];

export function RecoveryList() {
  const list = useApiList(listRecoveries, { query: { limit: 50 } }, { everyMs: 2000 });
  return (
    <Page title="Recoveries">
      <ListTable
        list={list}
        label="Recoveries"
        columns={COLUMNS}
        rowKey="id"
        href={({ id }) => `/recoveries/${id}`}
      >
        <EmptyState
          icon={LifeBuoy}
          title="No recoveries yet"
          action={<ButtonLink href="/?status=FAILED">See failed runs</ButtonLink>}
        >
          Each Retry, Resolve, Start over, Undo and Cancel is kept here, with what became of its runs.
        </EmptyState>
      </ListTable>
    </Page>
  );
}
