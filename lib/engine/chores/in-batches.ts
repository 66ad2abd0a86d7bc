const TURN_MS = 1000;

/** Repeats `batch` while it says that there is more, but ends the turn in time for a worker that is stopping. */
export async function inBatches(batch: () => Promise<boolean>): Promise<void> {
  const deadline = performance.now() + TURN_MS;
  while ((await batch()) && performance.now() < deadline);
}
