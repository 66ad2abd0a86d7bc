import { useSyncExternalStore } from 'react';

/** What the latest API call showed about the server and the sign-in. */
interface Connection {
  lost: boolean;
  expired: boolean;
}

const HEALTHY: Connection = { lost: false, expired: false };
let connection = HEALTHY;
const listeners = new Set<() => void>();

export function reportConnection(change: Partial<Connection>) {
  const next = { ...connection, ...change };
  if (next.lost === connection.lost && next.expired === connection.expired) return;
  connection = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function useConnection(): Connection {
  return useSyncExternalStore(
    subscribe,
    () => connection,
    () => HEALTHY,
  );
}
