import { useState } from 'react';

interface Selection {
  /** Every run that matches the filter, loaded or not. */
  everything: boolean;
  /** The runs that are ticked or, with `everything`, those that were unticked. */
  ids: ReadonlySet<string>;
  /** Where a shift-click's range starts. */
  anchor?: string;
}

const NOTHING: Selection = { ids: new Set(), everything: false };

interface List {
  /** The ids of the loaded rows. */
  order: string[];
  /** Those of them that no longer match the filter. */
  departed: ReadonlySet<string>;
  /** How many runs match, once that is known. */
  matching: number | undefined;
}

/** A new `epoch` clears the selection. */
export function useSelection({ order, departed, matching }: List, epoch: number) {
  const [state, setState] = useState({ ...NOTHING, epoch });
  const { ids, everything, anchor } = state.epoch === epoch ? state : NOTHING;
  const set = (selection: Selection) => setState({ ...selection, epoch });
  const has = (id: string) => (everything ? !ids.has(id) && !departed.has(id) : ids.has(id));
  // Only the runs in the list count, so that a refresh can't leave a run selected out of sight.
  const ticked = order.filter(has);
  const excepted = everything ? [...ids] : [];
  const leftOut = excepted.filter((id) => !departed.has(id)).length;

  function mark(range: string[], selected: boolean, anchor?: string) {
    const next = new Set(everything ? ids : ticked);
    for (const id of range) next[selected === everything ? 'delete' : 'add'](id);
    set({ ids: next, everything, anchor });
  }

  return {
    everything,
    ticked,
    excepted,
    /** Undefined while the matching runs are being counted. */
    count: everything ? matching && Math.max(0, matching - leftOut) : ticked.length,
    isEmpty: !everything && ticked.length === 0,
    has,
    add: (range: string[]) => mark(range, true, range.at(-1)),
    toggle(id: string, extend = false) {
      const end = order.indexOf(id);
      const start = extend && anchor && order.includes(anchor) ? order.indexOf(anchor) : end;
      mark(order.slice(Math.min(start, end), Math.max(start, end) + 1), !has(id), id);
    },
    selectEverything: () => set({ ...NOTHING, everything: true }),
    clear: () => set(NOTHING),
  };
}
export type RunSelection = ReturnType<typeof useSelection>;
