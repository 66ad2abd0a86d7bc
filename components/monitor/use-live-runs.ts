import { useInfiniteQuery, useQuery } from '@tanstack/react-query';
import { useEffect, useMemo, useState } from 'react';
import { api } from '@/lib/client/api';
import { useApi } from '@/lib/client/hooks';
import { pollEveryMs } from '@/lib/client/run-filter';
import { searchOf } from '@/lib/contracts/api-call';
import { listRuns } from '@/lib/contracts/monitor';
import type { RunSummary } from '@/lib/contracts/runs';
import type { RunFilter } from '@/lib/core/run-filter';
import { type ListPlace, newEdition } from './use-place';

export const PAGE_SIZE = 100;
/** How long the rows are kept for a reader who may come back to them. */
const KEPT_MS = 30 * 60_000;

interface Patch {
  run: RunSummary;
  matches: boolean;
}

/**
 * The monitor's rows. They are loaded once and keep their places, even when they stop matching the filter. Those that
 * are `watch`ed are patched in place, and are `departed` while they do not match. New runs are counted in `arrivals`,
 * and join the rows only on `refresh`.
 */
export function useLiveRuns(filter: RunFilter, place: ListPlace) {
  const query = { ...filter, limit: PAGE_SIZE, brief: true };
  const [edition, setEdition] = useState(place.start.edition);
  const [patches, setPatches] = useState<ReadonlyMap<string, Patch>>(new Map());
  const [watched, watch] = useState('');

  const pages = useInfiniteQuery({
    queryKey: ['rows', searchOf(filter), edition],
    queryFn: ({ pageParam: cursor, signal }) => api(listRuns, { query: { ...query, cursor }, signal }),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.nextCursor,
    placeholderData: (previous) => previous,
    staleTime: 'static',
    gcTime: KEPT_MS,
  });
  const rows = useMemo(
    () => pages.data?.pages.flatMap(({ items }) => items.map((run) => patches.get(run.id)?.run ?? run)),
    [pages.data, patches],
  );
  const departed = useMemo(
    () => new Set([...patches].flatMap(([id, { matches }]) => (matches ? [] : id))),
    [patches],
  );

  useQuery({
    queryKey: ['patches', watched, edition],
    async queryFn({ signal }) {
      async function read(id: string[], conditions: RunFilter, matches: boolean) {
        if (id.length === 0) return [];
        const { items } = await api(listRuns, { query: { ...conditions, id, brief: true }, signal });
        return items.map((run): [string, Patch] => [run.id, { run, matches }]);
      }
      const ids = watched.split(',');
      const matching = new Map(await read(ids, filter, true));
      const others = await read(
        ids.filter((id) => !matching.has(id)),
        {},
        false,
      );
      setPatches((known) => new Map([...known, ...matching, ...others]));
      return null;
    },
    enabled: Boolean(watched),
    refetchInterval: 1500,
    gcTime: 0,
  });

  const head = useApi(listRuns, { query }, { everyMs: pollEveryMs(filter), enabled: !pages.isPending });
  const arrivals = useMemo(() => {
    if (head.dataUpdatedAt <= pages.dataUpdatedAt && !rows?.length) return 0;
    const known = new Set(rows?.map(({ id }) => id));
    // Ids rise with time, so a run with an id below the last row's belongs to a page that is not loaded yet.
    const oldest = (pages.hasNextPage && rows?.at(-1)?.id) || '';
    return head.data?.items.filter(({ id }) => !known.has(id) && id > oldest).length ?? 0;
  }, [head.data, head.dataUpdatedAt, pages.dataUpdatedAt, pages.hasNextPage, rows]);

  function refresh() {
    const next = newEdition();
    place.remember({ edition: next });
    setEdition(next);
    setPatches(new Map());
  }

  // An empty list reloads by itself, because it has no rows that could move under the pointer.
  const { refetch, isError } = pages;
  const stale = !rows?.length && head.dataUpdatedAt > pages.errorUpdatedAt && (arrivals > 0 || isError);
  useEffect(() => {
    if (stale) void refetch();
  }, [stale, refetch]);

  return { rows, departed, pages, arrivals, refresh, watch };
}
