import { useSyncExternalStore } from 'react';

const HEALTHY = { lost: false, expired: false };
/** What the latest API call showed about the server and the sign-in. */
let connection = HEALTHY;
const listeners = new Set<() => void>();

export function reportConnection(change: Partial<typeof connection>) {
  const next = { ...connection, ...change };
  if (next.lost === connection.lost && next.expired === connection.expired) return;
  connection = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function useConnection() {
  return useSyncExternalStore(
    subscribe,
    () => connection,
    () => HEALTHY,
  );
}
