'use client';
import { Globe } from 'lucide-react';
import { useQueryState } from 'nuqs';
import { useState } from 'react';
import { Section } from '@/components/ui/card';
import { Input } from '@/components/ui/field';
import { Page } from '@/components/ui/page';
import { RelativeTime } from '@/components/ui/relative-time';
import { EmptyState, Loaded, LoadMore } from '@/components/ui/states';
import { Status } from '@/components/ui/status';
import { Table, type Column } from '@/components/ui/table';
import { formatCount } from '@/lib/client/format';
import { useApiList } from '@/lib/client/hooks';
import { useDebounced } from '@/lib/client/use-debounced';
import { listDestinations, type Destination } from '@/lib/contracts/destinations';
import { DestinationPanel } from './destination-panel';
import { describeCaps, describeLimit, STATE_LOOKS } from './looks';

const COLUMNS: Column<Destination>[] = [
  { header: 'Destination', cell: ({ name }) => name, className: 'wrap-anywhere' },
  { header: 'State', cell: ({ state }) => <Status {...STATE_LOOKS[state]} /> },
  { header: 'Rate limit', cell: describeLimit, numeric: true, secondary: true },
  { header: 'In flight', cell: ({ inFlight }) => formatCount(inFlight), numeric: true, secondary: true },
  { header: 'Waiting', cell: ({ waiting }) => formatCount(waiting), numeric: true },
  { header: 'Caps', cell: describeCaps, secondary: true, className: 'md:pl-8' },
  {
    header: 'Last success',
    cell: ({ lastSuccessAt }) => (lastSuccessAt ? <RelativeTime at={lastSuccessAt} /> : 'Never'),
    secondary: true,
  },
];

export function DestinationsPage() {
  const [chosen] = useQueryState('name');
  const [search, setSearch] = useState('');
  const q = useDebounced(search.trim()) || undefined;
  const list = useApiList(listDestinations, { query: { q } }, { everyMs: 1000 });

  // The one in most trouble when the page opened. It stays, so that the controls never change their target.
  const [first, setFirst] = useState<string>();
  if (!first && list.data?.[0]) setFirst(list.data[0].name);
  const shown = chosen ?? first;

  return (
    <Page title="Destinations">
      <Loaded query={list}>
        {(destinations) =>
          shown ? (
            <>
              <DestinationPanel key={shown} name={shown} />
              <Section
                title="All destinations"
                actions={
                  <div className="w-40 md:w-56">
                    <Input
                      type="search"
                      aria-label="Find a destination"
                      placeholder="Find by name"
                      maxLength={300}
                      value={search}
                      onChange={(event) => setSearch(event.target.value)}
                    />
                  </div>
                }
              >
                {destinations.length === 0 ? (
                  <EmptyState title="No destination matches" />
                ) : (
                  <Table
                    label="Destinations"
                    columns={COLUMNS}
                    rows={destinations}
                    rowKey={({ name }) => name}
                    href={({ name }) => `/destinations?${new URLSearchParams({ name })}`}
                  />
                )}
                <LoadMore list={list} />
              </Section>
            </>
          ) : (
            <EmptyState icon={Globe} title="Nothing has been sent yet">
              Each service that a workflow calls appears here, with the rate that Seawall has found it can
              take.
            </EmptyState>
          )
        }
      </Loaded>
    </Page>
  );
}
