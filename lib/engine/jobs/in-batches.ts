import { clock } from '@/lib/core/clock';

const TURN_MS = 1000;

/**
 * Repeats `batch` while it says that there is more, but for no longer than a worker that is stopping can wait.
 * Answers whether work is left.
 */
export async function inBatches(batch: () => Promise<boolean>): Promise<boolean> {
  const deadline = clock.monotonic() + TURN_MS;
  while (await batch()) if (clock.monotonic() >= deadline) return true;
  return false;
}
