import { useLayoutEffect, useRef, useState } from 'react';

/** Where a reader is in the list of one filter. */
interface Place {
  /** Part of the key of the loaded rows in the query cache. A new edition loads the list afresh. */
  edition: number;
  cursor: string | null;
  /** How far the page is scrolled, counted from the first row. Undefined at the top of the page. */
  scrolledBy?: number;
}

const places = new Map<string, Place>();
let editions = 0;

// True after Back or Forward, until the next click or key. A list that mounts meanwhile restores its place.
let isReturning = false;
if (typeof window !== 'undefined') {
  addEventListener('popstate', () => (isReturning = true));
  for (const type of ['pointerdown', 'keydown']) addEventListener(type, () => (isReturning = false), true);
}

export const newEdition = () => ++editions;

/** Where the list starts: after Back, as the reader left it, and otherwise afresh. `remember` notes each move. */
export function usePlace(search: string) {
  const [place] = useState(() => {
    const start: Place = (isReturning && places.get(search)) || { edition: newEdition(), cursor: null };
    return {
      start,
      remember: (change: Partial<Place>) =>
        void places.set(search, { ...(places.get(search) ?? start), ...change }),
    };
  });
  useLayoutEffect(() => void places.set(search, place.start), [search, place]);
  return place;
}
export type ListPlace = ReturnType<typeof usePlace>;

/** Scrolls to where the reader was, and notes where they go. `top` is the page offset of the first row, once known. */
export function useScrollMemory({ start, remember }: ListPlace, top: number) {
  const pendingScroll = useRef(start.scrolledBy);
  // A layout effect, so that the listener has gone before the next page scrolls to its top.
  useLayoutEffect(() => {
    if (top === 0) return;
    if (pendingScroll.current !== undefined) scrollTo({ top: top + pendingScroll.current });
    pendingScroll.current = undefined;
    const note = () => remember({ scrolledBy: scrollY > 0 ? scrollY - top : undefined });
    addEventListener('scroll', note, { passive: true });
    return () => removeEventListener('scroll', note);
  }, [top, remember]);
}
