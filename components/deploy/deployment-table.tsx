import { Rocket } from 'lucide-react';
import { ListTable } from '@/components/ui/list-table';
import { RelativeTime } from '@/components/ui/relative-time';
import { EmptyState } from '@/components/ui/states';
import type { Column } from '@/components/ui/table';
import { useApiList } from '@/lib/client/hooks';
import { listDeployments, type Deployment } from '@/lib/contracts/deployments';
import { DeploymentStatus } from './deployment-status';

const COLUMNS: Column<Deployment>[] = [
  {
    header: 'Versions',
    cell: (row) => `v${row.previousVersion} → v${row.version}`,
    className: 'whitespace-nowrap',
  },
  { header: 'Status', cell: (row) => <DeploymentStatus deployment={row} /> },
  {
    header: 'Verdict',
    cell: (row) => <span className="text-muted line-clamp-2">{row.reason}</span>,
    secondary: true,
    className: 'w-full',
  },
  { header: 'By', cell: (row) => row.actor, secondary: true, className: 'max-w-48 truncate' },
  { header: 'Started', cell: (row) => <RelativeTime at={row.createdAt} />, numeric: true },
];

export function DeploymentTable({ workflow }: { workflow: string }) {
  const list = useApiList(
    listDeployments,
    { params: { name: workflow }, query: { limit: 25 } },
    { everyMs: 2000 },
  );
  return (
    <div className="flex flex-col gap-3">
      <ListTable
        list={list}
        label="Deployments"
        columns={COLUMNS}
        rowKey="id"
        href={({ id }) => `/deployments/${id}`}
      >
        <EmptyState icon={Rocket} title="No deployments yet">
          Publish another version and deploy it. It takes new runs in stages, and is rolled back if it fails
          more.
        </EmptyState>
      </ListTable>
    </div>
  );
}
