import { RelativeTime } from '@/components/ui/relative-time';
import { Status, STATUS_LOOKS } from '@/components/ui/status';
import { Table, type Column } from '@/components/ui/table';
import type { RunSummary } from '@/lib/contracts/runs';
import { RunLine, runName } from './run-summary';

const COLUMNS: Column<RunSummary>[] = [
  {
    header: 'Run',
    cell: (run) => (
      <>
        {runName(run)}
        <span className="block text-xs font-normal md:hidden">
          <RunLine run={run} />
        </span>
      </>
    ),
    className: 'truncate max-md:w-full max-md:max-w-0 md:max-w-56 md:min-w-44',
  },
  { header: 'Status', cell: ({ status }) => <Status {...STATUS_LOOKS[status]} />, className: 'md:min-w-32' },
  {
    header: 'Workflow',
    secondary: true,
    cell: (run) => `${run.workflow} v${run.version}`,
    className: 'max-w-48 min-w-40 truncate',
  },
  {
    header: 'Error or input',
    secondary: true,
    cell: (run) => <RunLine run={run} />,
    className: 'w-full max-w-0',
  },
  {
    header: 'Started',
    secondary: true,
    numeric: true,
    cell: (run) => <RelativeTime at={run.createdAt} />,
    className: 'text-muted',
  },
];

/** A few runs on another page. For many, link to the monitor. */
export function RunTable({ label, runs }: { label: string; runs: RunSummary[] }) {
  return <Table label={label} columns={COLUMNS} rows={runs} rowKey="id" href={({ id }) => `/runs/${id}`} />;
}
