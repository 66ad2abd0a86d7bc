import clsx from 'clsx';
import { Check } from 'lucide-react';
import { CommandGroup, CommandItem, CommandList } from '@/components/ui/command';
import { useApi } from '@/lib/client/hooks';
import { describeFilter, toggled, type FilterProps } from '@/lib/client/run-filter';
import { getRunFacets } from '@/lib/contracts/monitor';
import { runFilter } from '@/lib/core/run-filter';
import { formatCount } from '@/lib/core/words';

const FACETS = ['workflow', 'waitingFor', 'waitingOn', 'kind', 'destination', 'effect', 'version'] as const;

export function Facets({ filter, onChange }: FilterProps) {
  const { data, error } = useApi(getRunFacets, { query: filter }, { keepPrevious: true });
  const groups = FACETS.map((key) =>
    (data?.[key] ?? []).map(({ value, count }) => {
      const alone = runFilter.parse({ [key]: value });
      const chosen = [filter[key] ?? []].flat().map(String);
      const checked = chosen.includes(value);
      const next = Array.isArray(alone[key]) ? toggled(chosen, value) : checked ? undefined : value;
      return { ...describeFilter(alone)[0], count, checked, toggle: () => onChange({ [key]: next }) };
    }),
  ).filter((options) => options.length);

  return (
    <CommandList label="Filter by" placeholder="Filter by…">
      {!groups.length && (
        <p className="text-muted p-2">{error?.message ?? (data ? 'No run matches.' : 'Loading…')}</p>
      )}
      {groups.map((options) => (
        <CommandGroup key={options[0]?.name} heading={options[0]?.name}>
          {options.map(({ name, value, count, checked, toggle }) => (
            <CommandItem key={value} value={`${name} ${value}`} aria-checked={checked} onSelect={toggle}>
              <span
                className={clsx(
                  'grid size-3.5 shrink-0 place-items-center rounded-[3px]',
                  checked ? 'bg-primary text-white' : 'border-control border',
                )}
              >
                {checked && <Check className="size-3" />}
              </span>
              <span className="flex-1 truncate">{value}</span>
              <span className="text-muted text-xs tabular-nums">{formatCount(count)}</span>
            </CommandItem>
          ))}
        </CommandGroup>
      ))}
    </CommandList>
  );
}
