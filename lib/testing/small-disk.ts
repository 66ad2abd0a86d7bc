import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A real file system of 200 MiB, or nothing where this user may not mount one. */
export function mountSmallDisk() {
  const path = mkdtempSync(join(tmpdir(), 'seawall-disk-'));
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=200m', 'tmpfs', path]).status !== 0) {
    return void rmSync(path, { recursive: true });
  }
  const filler = join(path, 'filler');
  return {
    path,
    fillUntilFree(bytes: number) {
      const { bavail, bsize } = statfsSync(path);
      try {
        writeFileSync(filler, Buffer.alloc(bavail * bsize - bytes));
      } catch (error) {
        // The database took some of the room meanwhile.
        if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
      }
    },
    free: () => rmSync(filler, { force: true }),
    remove() {
      execFileSync('umount', ['--lazy', path]);
      rmSync(path, { recursive: true });
    },
  };
}
