import { useWindowVirtualizer } from '@tanstack/react-virtual';
import clsx from 'clsx';
import { ArrowUp, FunnelX, RefreshCw } from 'lucide-react';
import { useEffect, useEffectEvent, useLayoutEffect, useRef, useState, type MouseEvent } from 'react';
import { runDuration, RunLine, runName } from '@/components/run/run-summary';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { RelativeTime } from '@/components/ui/relative-time';
import { LoadMore } from '@/components/ui/states';
import { Status, STATUS_LOOKS } from '@/components/ui/status';
import { useDebounced } from '@/lib/client/use-debounced';
import type { RunSummary } from '@/lib/contracts/runs';
import { plural } from '@/lib/core/words';
import { PAGE_SIZE, type useLiveRuns } from './use-live-runs';
import { type ListPlace, useScrollMemory } from './use-place';
import type { RunSelection } from './use-selection';

const GRID =
  'grid items-center gap-x-3 pr-3 grid-cols-[2.25rem_auto_minmax(0,1fr)_auto] md:grid-cols-[2.25rem_6.25rem_7rem_minmax(0,1fr)_4.5rem] lg:grid-cols-[2.25rem_6.25rem_minmax(6rem,9.5rem)_minmax(6rem,9rem)_minmax(8rem,1fr)_4.5rem_3.75rem]';
const HEADERS = {
  Status: '',
  Run: 'max-md:hidden',
  Workflow: 'max-lg:hidden',
  'Error or input': 'max-md:hidden',
  Started: 'text-right max-md:hidden',
  Took: 'text-right max-lg:hidden',
};

interface TickProps {
  label: string;
  checked: boolean;
  disabled?: boolean;
  onToggle: (extend: boolean) => void;
}

function Tick({ label, checked, disabled, onToggle }: TickProps) {
  return (
    <label
      className="flex size-full cursor-pointer items-center justify-end pr-1.5"
      onClick={(event) => event.stopPropagation()}
    >
      <input
        type="checkbox"
        aria-label={label}
        checked={checked}
        disabled={disabled}
        readOnly
        onClick={(event) => onToggle(event.shiftKey)}
        className="tick"
      />
    </label>
  );
}

interface RowProps {
  run: RunSummary;
  index: number;
  current: boolean;
  /** The run no longer matches the filter, so neither Export nor "Select all" takes it. */
  departed: boolean;
  selection: RunSelection;
  onOpen: (id: string) => void;
}

function Row({ run, index, current, departed, selection, onOpen }: RowProps) {
  const selected = selection.has(run.id);
  function click(event: MouseEvent) {
    if (event.metaKey || event.ctrlKey) return; // The link opens a new tab.
    event.preventDefault();
    if (event.shiftKey) selection.toggle(run.id, true);
    else onOpen(run.id);
  }
  return (
    <div
      role="row"
      aria-rowindex={index + 2}
      aria-current={current || undefined}
      onClick={click}
      className={clsx(
        GRID,
        'h-15 cursor-pointer border-b select-none max-md:py-2 md:h-9',
        selected ? 'bg-accent-soft' : current ? 'bg-subtle' : 'hover:bg-subtle/60',
        current && 'shadow-[inset_2px_0_var(--color-accent)]',
      )}
    >
      <div role="cell" className="h-full max-md:row-span-2">
        <Tick
          label={`Select ${runName(run)}`}
          checked={selected}
          disabled={departed && selection.everything}
          onToggle={(extend) => selection.toggle(run.id, extend)}
        />
      </div>
      <div role="cell" className="flex">
        <Status {...STATUS_LOOKS[run.status]} />
      </div>
      <div role="cell" className="truncate">
        <a
          id={`run-${run.id}`}
          href={`/runs/${run.id}`}
          title={runName(run)}
          className={clsx(
            (run.key ?? run.originalKey) ? 'font-medium' : 'font-mono text-xs',
            current && 'outline-none',
            departed && 'text-muted',
          )}
        >
          {runName(run)}
        </a>
        <span className="text-muted ml-2 text-xs md:hidden">{run.workflow}</span>
      </div>
      <div role="cell" className="truncate max-lg:hidden">
        {run.workflow} <span className="text-muted">v{run.version}</span>
      </div>
      <div
        role="cell"
        className="flex min-w-0 items-center gap-2 max-md:order-last max-md:col-span-3 max-md:text-xs"
      >
        {departed && <Badge icon={FunnelX}>No longer matches</Badge>}
        <RunLine run={run} />
      </div>
      <div role="cell" className="text-muted text-right">
        <RelativeTime at={run.createdAt} />
      </div>
      <div role="cell" className="text-muted text-right whitespace-nowrap tabular-nums max-lg:hidden">
        {runDuration(run)}
      </div>
    </div>
  );
}

interface Props extends Pick<RowProps, 'selection' | 'onOpen'> {
  rows: RunSummary[];
  live: ReturnType<typeof useLiveRuns>;
  place: ListPlace;
  total: number | undefined;
  cursor: string | null;
  sheetOpen: boolean;
}

/** Renders only the rows in view, keeps those up to date, and loads more as the end comes near. */
export function RunRows({ rows, live, place, total, selection, cursor, sheetOpen, onOpen }: Props) {
  const body = useRef<HTMLDivElement>(null);
  const [{ top, rowHeight }, setLayout] = useState({ top: 0, rowHeight: 36 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() =>
      setLayout({
        top: (body.current?.getBoundingClientRect().top ?? 0) + scrollY,
        rowHeight: body.current?.querySelector('[role=row]')?.getBoundingClientRect().height ?? 36,
      }),
    );
    observer.observe(document.body);
    return () => observer.disconnect();
  }, []);

  useScrollMemory(place, top);

  const virtualizer = useWindowVirtualizer({
    count: rows.length,
    estimateSize: () => rowHeight,
    scrollMargin: top,
    scrollPaddingStart: 72,
    scrollPaddingEnd: 96,
    overscan: 10,
  });
  useLayoutEffect(() => virtualizer.measure(), [virtualizer, rowHeight]);
  const items = virtualizer.getVirtualItems();
  const first = items[0]?.index ?? 0;
  const visible = rows.slice(first, first + items.length);

  const { watch, pages, arrivals, departed } = live;
  const watched = useDebounced(
    visible
      .slice(0, PAGE_SIZE)
      .map(({ id }) => id)
      .join(),
    150,
  );
  useEffect(() => watch(watched), [watch, watched]);

  const { fetchNextPage } = pages;
  const needsMore =
    first + items.length >= rows.length && pages.hasNextPage && !pages.isFetching && !pages.isError;
  useEffect(() => {
    if (needsMore) void fetchNextPage();
  }, [needsMore, fetchNextPage]);

  const reveal = useEffectEvent((id: string | null, focus: boolean) => {
    const index = rows.findIndex((run) => run.id === id);
    if (index < 0) return;
    virtualizer.scrollToIndex(index);
    if (focus) document.getElementById(`run-${id}`)?.focus({ preventScroll: true });
  });
  // After Back, keep the restored scroll position even if the cursor is out of view, until the cursor moves.
  const restoredCursor = useRef(place.start.cursor);
  useEffect(() => {
    if (cursor !== null && cursor === restoredCursor.current) return;
    restoredCursor.current = null;
    reveal(cursor, !sheetOpen);
  }, [cursor, sheetOpen]);

  function showArrivals() {
    live.refresh();
    if (scrollY > top) scrollTo({ top: 0 });
  }
  const matchingIds = rows.flatMap(({ id }) => (departed.has(id) ? [] : id));
  const allTicked = !selection.isEmpty && matchingIds.every(selection.has);
  return (
    <div className="flex flex-col pb-14 max-md:-mx-4">
      <div className="pointer-events-none sticky top-0 z-20 flex h-0 justify-center">
        {arrivals > 0 && (
          <button
            type="button"
            onClick={showArrivals}
            className="bg-primary pointer-events-auto mt-1 flex h-6 items-center gap-1 rounded-full px-2.5 text-xs font-medium text-white"
          >
            <ArrowUp className="size-3" />
            {arrivals >= PAGE_SIZE ? `${PAGE_SIZE}+ new runs` : plural(arrivals, 'new run')}
          </button>
        )}
      </div>
      <div role="table" aria-label="Runs" aria-rowcount={Math.max(total ?? 0, rows.length) + 1}>
        <div
          role="row"
          aria-rowindex={1}
          className={clsx(GRID, 'bg-surface text-muted sticky top-0 z-10 h-8 border-y text-xs font-medium')}
        >
          <div role="columnheader" className="h-full">
            <Tick
              label="Select the loaded runs"
              checked={allTicked}
              onToggle={() => (allTicked ? selection.clear() : selection.add(matchingIds))}
            />
          </div>
          {Object.entries(HEADERS).map(([header, className]) => (
            <div key={header} role="columnheader" className={className}>
              {header}
            </div>
          ))}
        </div>
        <div
          ref={body}
          role="rowgroup"
          style={{ height: rows.length * rowHeight, paddingTop: first * rowHeight }}
          className="[overflow-anchor:none]"
        >
          {visible.map((run, offset) => (
            <Row
              key={run.id}
              run={run}
              index={first + offset}
              current={run.id === cursor}
              departed={departed.has(run.id)}
              selection={selection}
              onOpen={onOpen}
            />
          ))}
        </div>
      </div>
      <div className="flex justify-center gap-2 pt-4">
        <LoadMore list={pages} />
        <Button variant="ghost" icon={RefreshCw} onClick={showArrivals}>
          Refresh the list
        </Button>
      </div>
    </div>
  );
}
