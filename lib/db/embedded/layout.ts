import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { Problem } from '@/lib/core/problem';

export const clusterIn = (dataDir: string) => resolve(dataDir, 'postgres');

/** Holds the copies that backups of a running server read. */
export const snapshotsIn = (dataDir: string) => resolve(dataDir, 'snapshots');

const movedMarkIn = (dataDir: string) => resolve(dataDir, 'moved-to-postgresql');

export const markMoved = (dataDir: string) => writeFile(movedMarkIn(dataDir), '', { flush: true });

export function refuseIfMoved(dataDir: string): void {
  if (!existsSync(movedMarkIn(dataDir))) return;
  throw new Problem(
    409,
    'This embedded database was moved to PostgreSQL, and using it too would run its runs twice. ' +
      `Set DATABASE_URL, or delete ${movedMarkIn(dataDir)} to go back to it.`,
  );
}

export function requireCluster(dataDir: string): void {
  if (existsSync(clusterIn(dataDir))) return;
  throw new Problem(404, `There is no embedded database in ${resolve(dataDir)}. Check SEAWALL_DATA_DIR.`);
}
