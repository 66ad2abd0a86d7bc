import { Clock, ListFilter, X } from 'lucide-react';
import { Button } from '@/components/ui/button';
import { Popover } from '@/components/ui/popover';
import { SearchBox } from '@/components/ui/search-box';
import { describeFilter, type FilterProps } from '@/lib/client/run-filter';
import { FIELD_NEEDS, FILTER_KEYS, type FilterKey, withoutFields } from '@/lib/core/run-filter';
import { Facets } from './facets';
import { IncidentName } from './incident-name';
import { TimeRange } from './time-range';

/** The change that removes a condition, and those that mean nothing without it. */
const removalOf = (key: FilterKey) =>
  withoutFields({}, [key, ...FILTER_KEYS.filter((other) => FIELD_NEEDS[other] === key)]);

export function FilterBar({ filter, onChange }: FilterProps) {
  const chips = describeFilter(filter).filter(({ key }) => key !== 'status' && key !== 'q');
  return (
    <>
      <div className="flex gap-1.5 max-md:w-full">
        <SearchBox
          label="Search runs"
          placeholder="Id, key, error or input"
          value={filter.q ?? ''}
          onSearch={(q) => onChange({ q })}
        />
        <Popover
          label="Filter"
          trigger={
            <Button size="sm" icon={ListFilter}>
              Filter
            </Button>
          }
        >
          {() => <Facets filter={filter} onChange={onChange} />}
        </Popover>
        <Popover
          label="Time range"
          trigger={
            <Button size="sm" icon={Clock}>
              Time
            </Button>
          }
        >
          {(close) => (
            <TimeRange
              filter={filter}
              onChange={(range) => {
                onChange(range);
                close();
              }}
            />
          )}
        </Popover>
      </div>
      {chips.length > 0 && (
        <div
          role="group"
          aria-label="Active filters"
          className="flex w-full flex-wrap items-center gap-1.5 text-xs"
        >
          {chips.map(({ key, name, value }) => (
            <button
              key={key}
              type="button"
              title="Remove this filter"
              onClick={() => onChange(removalOf(key))}
              className="bg-accent-soft text-accent flex h-6 max-w-full items-center gap-1.5 rounded-md px-2 hover:brightness-95 max-md:h-8"
            >
              <span className="shrink-0">{name}</span>{' '}
              <span className="truncate font-semibold">
                {key === 'incident' ? <IncidentName id={filter.incident!} /> : value}
              </span>
              <X className="size-3 shrink-0" />
            </button>
          ))}
          <button
            type="button"
            className="text-muted hover:text-ink h-6 px-1.5"
            onClick={() => onChange(null)}
          >
            Clear all
          </button>
        </div>
      )}
    </>
  );
}
