import { useSyncExternalStore } from 'react';

const listeners = new Set<() => void>();
let timer: ReturnType<typeof setInterval> | undefined;

function subscribe(listener: () => void) {
  if (!listeners.size) timer = setInterval(() => listeners.forEach((each) => each()), 1000);
  listeners.add(listener);
  return () => {
    listeners.delete(listener);
    if (!listeners.size) clearInterval(timer);
  };
}

/** Reads the time each second, from one shared timer, and renders again only if the result changed. */
export function useNow<Value extends string | number | boolean>(read: (now: number) => Value): Value {
  const snapshot = () => read(Math.floor(Date.now() / 1000) * 1000);
  return useSyncExternalStore(subscribe, snapshot, snapshot);
}
