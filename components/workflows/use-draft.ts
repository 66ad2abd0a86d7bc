import { useEffect, useState } from 'react';

/** Text that survives a reload or a visit to another page, for as long as the browser tab is open. */
export function useDraft(key: string, initial: string) {
  const name = `draft ${key}`;
  const [text, setText] = useState(() => sessionStorage.getItem(name) ?? initial);
  useEffect(() => {
    try {
      if (text === initial) sessionStorage.removeItem(name);
      else sessionStorage.setItem(name, text);
    } catch {
      // A draft too large to keep is still on screen.
    }
  }, [name, text, initial]);
  return { text, setText, forget: () => sessionStorage.removeItem(name) };
}
