import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { constants, createGzip } from 'node:zlib';
import { type DatabaseOptions, inLongTransaction } from '@/lib/db/connect';
import { withReadableFolder } from '@/lib/db/embedded/snapshot';
import { syncFolder } from '@/lib/db/sync-folder';
import type { OnProgress } from './format';
import { dump } from './queries/dump';

/** One moment of the whole database, taken while servers go on working. It applies no migration. */
export function backUpToStream(
  source: DatabaseOptions,
  output: () => Writable,
  onProgress?: OnProgress,
): Promise<void> {
  const write = (dataDir: string) =>
    inLongTransaction({ ...source, dataDir }, (sql) =>
      pipeline(dump(sql, onProgress), createGzip({ level: constants.Z_BEST_SPEED }), output()),
    );
  return source.databaseUrl ? write(source.dataDir) : withReadableFolder(source.dataDir, write);
}

/** The file appears whole or not at all, so a failure leaves an older backup of that name alone. */
export async function backUpToFile(
  source: DatabaseOptions,
  file: string,
  onProgress?: OnProgress,
): Promise<void> {
  const draft = `${file}.${process.pid}.partial`;
  try {
    await backUpToStream(source, () => createWriteStream(draft, { mode: 0o600, flush: true }), onProgress);
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
  await syncFolder(dirname(file));
}
