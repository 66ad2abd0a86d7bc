import { statfsSync } from 'node:fs';
import { MIB } from '@/lib/core/limits';

/** Left for the runs that are under way, and for the log between two checkpoints. */
const RESERVE_BYTES = 64 * MIB;
const LOOK_EVERY_MS = 100;

/** `databaseErrorKind` reads it as `disk_full`. */
export const diskFull = (message: string) => Object.assign(new Error(message), { code: 'ENOSPC' });

/** Gives a check that is cheap enough for every request. */
export function watchSpace(folder: string): () => void {
  let lookedAt = -Infinity;
  let freeBytes = 0;
  return () => {
    if (performance.now() - lookedAt > LOOK_EVERY_MS) {
      const { bavail, bsize } = statfsSync(folder);
      freeBytes = bavail * bsize;
      lookedAt = performance.now();
    }
    if (freeBytes < RESERVE_BYTES)
      throw diskFull(`Less than ${RESERVE_BYTES / MIB} MiB is free in ${folder}`);
  };
}
