import { setFlagsFromString } from 'node:v8';

/**
 * After a burst in which runs wait their turn, V8 would decide to allocate their state in the old generation from
 * then on. There it keeps every young object that it points to alive, and each collection takes three times as long.
 */
export function tuneRuntime(): void {
  setFlagsFromString('--no-allocation-site-pretenuring');
}
