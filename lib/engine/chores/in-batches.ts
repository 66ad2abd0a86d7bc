const TURN_MS = 1000;

/**
 * Repeats `batch` while it says that there is more, but ends the turn in time for a worker that is stopping.
 * Answers whether work is left.
 */
export async function inBatches(batch: () => Promise<boolean>): Promise<boolean> {
  const deadline = performance.now() + TURN_MS;
  while (await batch()) if (performance.now() >= deadline) return true;
  return false;
}
