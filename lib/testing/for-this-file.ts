import { beforeAll } from 'vitest';

/**
 * An app, a destination or a database that all tests of a file share. It is empty until they begin, and is
 * closed after the last one.
 */
export function forThisFile<Shared extends { close(): Promise<void> }>(open: () => Promise<Shared>): Shared {
  const shared = {} as Shared;
  beforeAll(async () => Object.assign(shared, await open()).close);
  return shared;
}
