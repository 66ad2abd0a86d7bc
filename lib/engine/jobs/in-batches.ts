import { clock } from '@/lib/core/clock';

const TURN_MS = 1000;

/** Repeats `batch` while it returns true, but briefly enough for a stopping worker. True if work is left. */
export async function inBatches(batch: () => Promise<boolean>): Promise<boolean> {
  const deadline = clock.monotonic() + TURN_MS;
  while (await batch()) if (clock.monotonic() >= deadline) return true;
  return false;
}
