'use client';
import { Download, SearchX } from 'lucide-react';
import { useState } from 'react';
import type { RecoveryIntent } from '@/components/recovery/actions';
import { RecoveryDialog } from '@/components/recovery/recovery-dialog';
import { Button, IconButton } from '@/components/ui/button';
import { Menu, MenuItem } from '@/components/ui/menu';
import { Note } from '@/components/ui/note';
import { Page } from '@/components/ui/page';
import { EmptyState } from '@/components/ui/states';
import { useApi } from '@/lib/client/hooks';
import { pollEveryMs, useRunFilter, type FilterProps } from '@/lib/client/run-filter';
import { apiUrl, searchOf } from '@/lib/contracts/api-call';
import { countRuns, exportRuns, listIncidents } from '@/lib/contracts/monitor';
import { Problem } from '@/lib/core/problem';
import type { RunFilter } from '@/lib/core/run-filter';
import { FilterBar } from './filter-bar';
import { FirstRun } from './first-run';
import { Incidents } from './incidents';
import { Outcomes } from './outcomes';
import { RecentRecoveries } from './recent-recoveries';
import { RunList } from './run-list';
import { StatusCounts, totalOf } from './status-counts';
import { Steady } from './steady';

function ExportMenu({ filter }: { filter: RunFilter }) {
  function download(format: 'csv' | 'jsonl') {
    const href = apiUrl(exportRuns, { query: { ...filter, format } });
    Object.assign(document.createElement('a'), { href, download: '' }).click();
  }
  return (
    <Menu trigger={<IconButton icon={Download}>Export</IconButton>}>
      <MenuItem onSelect={() => download('csv')}>Matching runs as CSV</MenuItem>
      <MenuItem onSelect={() => download('jsonl')}>Matching runs as JSON Lines</MenuItem>
    </Menu>
  );
}

function FilteredMonitor({ filter, onChange }: FilterProps) {
  const [intent, setIntent] = useState<RecoveryIntent>();
  // Counts the recoveries started here; each one clears the selection.
  const [started, setStarted] = useState(0);
  const listed = useApi(listIncidents, {}, { everyMs: 2000 });
  // "No open failures" must not outlast the calls that said so.
  const incidents = listed.error && !listed.data?.items.length ? undefined : listed.data?.items;
  const counted = useApi(
    countRuns,
    { query: { ...filter, status: undefined } },
    { everyMs: pollEveryMs(filter), keepPrevious: true },
  );
  const counts = counted.isPlaceholderData ? undefined : counted.data;
  const search = searchOf(filter);

  if (!search && counts && !totalOf(counts)) {
    return (
      <Page title="Monitor">
        <FirstRun />
      </Page>
    );
  }
  return (
    <Page title="Monitor" actions={<ExportMenu filter={filter} />}>
      <Steady
        above={
          !listed.isFetched ? undefined : (
            <>
              {!incidents && (
                <Note tone="warning" title="Incidents could not be loaded">
                  {listed.error?.message}
                </Note>
              )}
              <RecentRecoveries />
              <Incidents incidents={incidents} filter={filter} onFilter={onChange} onRecover={setIntent} />
            </>
          )
        }
      >
        <section aria-label="Runs" className="flex flex-col gap-3">
          <div className="flex flex-wrap items-center justify-between gap-x-4 gap-y-2">
            <StatusCounts counts={counted.data} filter={filter} onChange={onChange} />
            <FilterBar filter={filter} onChange={onChange} />
          </div>
          <Outcomes filter={filter} onChange={onChange} />
          <RunList
            key={search}
            filter={filter}
            counts={counts}
            incident={incidents?.find(({ id }) => !filter.incident || id === filter.incident)}
            recoveriesStarted={started}
            onFilter={onChange}
            onRecover={setIntent}
          />
        </section>
      </Steady>
      {intent && (
        <RecoveryDialog
          {...intent}
          onStarted={() => setStarted(started + 1)}
          onClose={() => setIntent(undefined)}
        />
      )}
    </Page>
  );
}

export function Monitor() {
  const [filter, change] = useRunFilter();
  if (!(filter instanceof Problem)) return <FilteredMonitor filter={filter} onChange={change} />;
  return (
    <Page title="Monitor">
      <EmptyState
        icon={SearchX}
        title="This link’s filter can’t be read"
        action={<Button onClick={() => change(null)}>Clear filters</Button>}
      >
        {filter.message}
      </EmptyState>
    </Page>
  );
}
