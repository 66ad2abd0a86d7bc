import { useEffect, useEffectEvent } from 'react';

const TAKES_KEYS = 'input:not([type=checkbox]), textarea, select, [contenteditable=true], [role=menu]';

/**
 * Binds keys by `KeyboardEvent.key`, such as `j`, `J`, `?` or `mod+k`. Plain keys rest while the user types, and
 * all of them rest under a modal dialog. A handler that returns `false` leaves the key to the browser.
 */
export function useHotkeys(bindings: Record<string, ((event: KeyboardEvent) => unknown) | undefined>) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (event.defaultPrevented || event.altKey || document.querySelector('[aria-modal=true]')) return;
    const modified = event.metaKey || event.ctrlKey;
    if (!modified && event.target instanceof Element && event.target.closest(TAKES_KEYS)) return;
    const handler = bindings[modified ? `mod+${event.key}` : event.key];
    if (handler && handler(event) !== false) event.preventDefault();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event);
    window.addEventListener('keydown', listener);
    return () => window.removeEventListener('keydown', listener);
  }, []);
}
