import { useEffect, useEffectEvent, useSyncExternalStore } from 'react';

const TAKES_KEYS =
  'input:not([type=checkbox]), textarea, select, [contenteditable=true], [role=menu], [role=dialog]';

export function takesShortcuts(event: KeyboardEvent): boolean {
  if (event.defaultPrevented || event.altKey || document.querySelector('[aria-modal=true]')) return false;
  return event.metaKey || event.ctrlKey || !(event.target as Element).closest(TAKES_KEYS);
}

/** The name of the `mod` key on the user's keyboard. */
export function useModKey(): string {
  return useSyncExternalStore(
    () => () => undefined,
    () => (/Mac|iPad/.test(navigator.userAgent) ? '⌘' : 'Ctrl'),
    () => 'Ctrl',
  );
}

/**
 * Binds keys by `KeyboardEvent.key`, such as `j`, `J`, `?` or `mod+k`. Plain keys are ignored while the user types, and
 * all keys under a modal dialog. A handler that returns `false` leaves the key to the browser.
 */
export function useHotkeys(bindings: Record<string, ((event: KeyboardEvent) => unknown) | undefined>) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (!takesShortcuts(event)) return;
    const modified = event.metaKey || event.ctrlKey;
    const handler = bindings[modified ? `mod+${event.key}` : event.key];
    if (handler && handler(event) !== false) event.preventDefault();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event);
    window.addEventListener('keydown', listener);
    return () => window.removeEventListener('keydown', listener);
  }, []);
}
