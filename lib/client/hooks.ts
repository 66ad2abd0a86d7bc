import {
  keepPreviousData,
  useInfiniteQuery,
  useMutation,
  useQuery,
  useQueryClient,
  type UseInfiniteQueryResult,
} from '@tanstack/react-query';
import { useRef } from 'react';
import { toast } from 'sonner';
import { apiUrl, type ApiInput, type ApiOutput } from '@/lib/contracts/api-call';
import { checkRequest } from '@/lib/contracts/check-request';
import type { Route } from '@/lib/contracts/route';
import { api } from './api';

interface QueryOptions<Data> {
  /** Poll this often. A function sees the latest data, and stops with `false`. */
  everyMs?: number | ((data: Data | undefined) => number | false);
  enabled?: boolean;
  /** Keep showing the last answer while one for a new input loads. */
  keepPrevious?: boolean;
}

export function useApi<R extends Route>(
  route: R,
  input: ApiInput<R>,
  { everyMs, enabled, keepPrevious }: QueryOptions<ApiOutput<R>> = {},
) {
  return useQuery<ApiOutput<R>>({
    queryKey: [apiUrl(route, input)],
    queryFn: ({ signal }) => api(route, { ...input, signal }),
    refetchInterval: typeof everyMs === 'function' ? (query) => everyMs(query.state.data) : everyMs,
    enabled,
    ...(keepPrevious && { placeholderData: keepPreviousData }),
  });
}

type ItemOf<R extends Route> = ApiOutput<R> extends { items: (infer Item)[] } ? Item : never;

/** Its `data` is every item loaded so far. */
export type ApiList<Item> = UseInfiniteQueryResult<Item[]>;

/** A list that pages by cursor. */
export function useApiList<R extends Route>(
  route: R,
  input: ApiInput<R>,
  options: { everyMs?: number } = {},
): ApiList<ItemOf<R>> {
  return useInfiniteQuery({
    queryKey: [apiUrl(route, input), 'pages'],
    queryFn: async ({ pageParam: cursor, signal }) => {
      const query = { ...(input as { query?: object }).query, cursor };
      const page: unknown = await api(route, { ...input, query, signal });
      return page as { items: ItemOf<R>[]; nextCursor: string | null };
    },
    initialPageParam: null as string | null,
    getNextPageParam: (page) => page.nextCursor,
    refetchInterval: options.everyMs,
    placeholderData: keepPreviousData,
    select: ({ pages }) => pages.flatMap((page) => page.items),
  });
}

interface MutationOptions<R extends Route> {
  onSuccess?: (data: ApiOutput<R>, input: ApiInput<R>) => void;
  /** A toast to show on success. */
  success?: string;
  /** The caller shows `error` itself, as a form does. Otherwise it is a toast. */
  inlineError?: boolean;
}

/** A change. When it succeeds, everything on screen is fetched again. */
export function useApiMutation<R extends Route>(route: R, options: MutationOptions<R> = {}) {
  const client = useQueryClient();
  const presses = useRef(0);
  return useMutation({
    async mutationFn(input: ApiInput<R>) {
      checkRequest(route, input);
      return api(route, input);
    },
    onMutate: () => ++presses.current,
    onSuccess(data, input, press) {
      void client.invalidateQueries();
      // A double press makes one change, which is announced once.
      if (press !== presses.current) return;
      if (options.success) toast.success(options.success);
      options.onSuccess?.(data, input);
    },
    onError(error) {
      if (!options.inlineError) toast.error(error.message);
    },
  });
}

/** A change that a form makes. The form shows the error, so there is no toast for it. */
export const useFormMutation = <R extends Route>(
  route: R,
  onSuccess?: MutationOptions<R>['onSuccess'],
  success?: string,
) => useApiMutation(route, { inlineError: true, onSuccess, success });
