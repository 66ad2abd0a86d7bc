import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { toast } from 'sonner';
import { Button } from '@/components/ui/button';
import { plural } from '@/lib/core/words';

const PAGE = 100;

/**
 * Puts the earlier items of a list before the `latest`, a page for each press of `button`. `skipped` is how many come
 * before `latest`. That grows while the run goes on, so items that were in view are kept by their position.
 */
export function useEarlier<Item>(
  noun: string,
  latest: Item[],
  skipped: number,
  fetchPage: (query: { cursor: string; limit: number }) => Promise<{ items: Item[] }>,
) {
  const [seen, setSeen] = useState({ latest, from: skipped, items: latest });
  if (seen.latest !== latest) {
    const kept = skipped - seen.from;
    const isAdjacent = kept >= 0 && kept <= seen.items.length;
    setSeen(
      isAdjacent
        ? { latest, from: seen.from, items: [...seen.items.slice(0, kept), ...latest] }
        : { latest, from: skipped, items: latest },
    );
  }
  const earlier = useMutation({
    mutationFn: (before: number) => fetchPage({ cursor: String(before), limit: PAGE }),
    onSuccess: ({ items }, before) =>
      setSeen((now) =>
        now.from === before
          ? { ...now, from: before - items.length, items: [...items.toReversed(), ...now.items] }
          : now,
      ),
    onError: (error) => toast.error(error.message),
  });
  const button = seen.from > 0 && (
    <Button
      size="sm"
      className="self-start"
      busy={earlier.isPending}
      onClick={() => earlier.mutate(seen.from)}
    >
      Show {seen.from > PAGE && `${PAGE} of `}
      {plural(seen.from, `earlier ${noun}`)}
    </Button>
  );
  return { items: seen.items, first: seen.from, button };
}
