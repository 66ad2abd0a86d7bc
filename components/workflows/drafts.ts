import { useEffect, useState } from 'react';

/** The version that a text was copied from. */
export interface BaseVersion {
  name: string;
  version: number;
}

/** Unpublished text. It survives a reload or a visit to another page, for as long as the browser tab is open. */
interface Draft {
  text: string;
  /** The workflow's latest version when the draft was begun. Its author has seen no later one. */
  knownVersion: number;
}

const prefixOf = (name: string) => `workflow draft ${name} `;
const keyOf = (base: BaseVersion | undefined) =>
  base ? prefixOf(base.name) + base.version : 'workflow draft';

export function saveDraft(base: BaseVersion | undefined, draft: Draft): void {
  sessionStorage.setItem(keyOf(base), JSON.stringify(draft));
}

/** The highest version of this workflow from which there is a draft. */
export function findDraftVersion(name: string): number | undefined {
  const versions = Object.keys(sessionStorage)
    .filter((key) => key.startsWith(prefixOf(name)))
    .map((key) => Number(key.slice(prefixOf(name).length)));
  return versions.length ? Math.max(...versions) : undefined;
}

export function useDraft(base: BaseVersion | undefined, fresh: Draft) {
  const key = keyOf(base);
  const [draft, setDraft] = useState(
    () => (JSON.parse(sessionStorage.getItem(key) ?? 'null') as Draft | null) ?? fresh,
  );
  useEffect(() => {
    try {
      if (draft.text === fresh.text) sessionStorage.removeItem(key);
      else sessionStorage.setItem(key, JSON.stringify(draft));
    } catch {
      // A draft too large for the browser's storage is still on screen, so nothing is lost yet.
    }
  }, [key, draft, fresh.text]);
  return {
    ...draft,
    setText: (text: string) => setDraft((earlier) => ({ ...earlier, text })),
    forget: () => sessionStorage.removeItem(key),
  };
}
