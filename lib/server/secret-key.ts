import { randomUUID, scryptSync } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { Problem } from '@/lib/core/problem';
import { insertInstallationIfAbsent, readInstallation } from '@/lib/db/access/installation';
import type { Sql } from '@/lib/db/database';
import { randomToken } from '@/lib/operations/access/one-way';
import { seal, unseal } from '@/lib/operations/secrets/seal';
import type { Config } from './config';

/** No secret can have this name. */
const CHECK = 'key check';

/** Linked into place whole, so that of two processes starting at once, both read the same key. */
async function generateKeyFile(dataDir: string, file: string): Promise<void> {
  mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  const draft = `${file}.${randomUUID()}`;
  writeFileSync(draft, `${randomToken()}\n`, { mode: 0o600, flush: true });
  try {
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    rmSync(draft);
  }
  // The name must be on disk before anything is sealed. Windows cannot sync a folder.
  if (process.platform === 'win32') return;
  const folder = await open(dataDir);
  await folder.sync().finally(() => folder.close());
}

/** Throws unless the key is the one that this database was first started with. */
export async function openSecretKey(db: Sql, { secretKey, dataDir }: Config): Promise<Buffer> {
  const file = join(dataDir, 'secret.key');
  const refuse = (cause: string) =>
    new Problem(
      409,
      `${cause}. Set SEAWALL_SECRET_KEY to the key that this database was first started with: ` +
        'if it was generated, it is the content of secret.key in the data folder of that start',
    );

  if (!secretKey && !existsSync(file)) {
    // Looked for again, because a process that shares the folder may have just made both.
    if ((await readInstallation(db)) && !existsSync(file)) throw refuse(`There is no secret key at ${file}`);
    await generateKeyFile(dataDir, file);
  }
  // Stretched, since a person may have chosen it.
  const key = scryptSync(secretKey ?? readFileSync(file, 'utf8').trim(), 'seawall', 32);

  if (!(await readInstallation(db))) await insertInstallationIfAbsent(db, seal(key, CHECK, CHECK));
  const installation = await readInstallation(db);
  try {
    unseal(key, CHECK, installation?.keyCheck ?? '');
  } catch {
    throw refuse(`The secret key in ${secretKey ? 'SEAWALL_SECRET_KEY' : file} is wrong`);
  }
  return key;
}
