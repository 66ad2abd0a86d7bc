import { useState } from 'react';

interface Selection {
  ids: ReadonlySet<string>;
  /** Every run that matches the filter, loaded or not. */
  everything: boolean;
  /** Where a shift-click's range starts. */
  anchor?: string;
}

const NOTHING: Selection = { ids: new Set(), everything: false };

/** `order` is the ids of the loaded rows. A new `epoch` clears the selection. */
export function useSelection(order: string[], epoch: number) {
  const [state, setState] = useState({ ...NOTHING, epoch });
  const { ids, everything, anchor } = state.epoch === epoch ? state : NOTHING;
  const set = (selection: Selection) => setState({ ...selection, epoch });
  // Only what is in the list, so that a refresh can't leave a run selected out of sight.
  const chosen = everything ? order : order.filter((id) => ids.has(id));
  const has = (id: string) => everything || ids.has(id);

  function mark(range: string[], selected: boolean, anchor?: string) {
    const next = new Set(chosen);
    for (const id of range) next[selected ? 'add' : 'delete'](id);
    set({ ids: next, everything: false, anchor });
  }

  return {
    chosen,
    everything,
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
