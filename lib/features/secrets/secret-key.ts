import { randomUUID, scryptSync } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_RETENTION_DAYS } from '@/lib/contracts/retention';
import { Problem } from '@/lib/core/problem';
import type { Database, Sql } from '@/lib/db/database';
import { syncFolder } from '@/lib/db/sync-folder';
import { unseal } from '@/lib/engine/vault/seal';
import { randomToken } from '@/lib/features/access';
import { insertInstallationIfAbsent, readInstallation } from '@/lib/features/installation';
import { changeKey, KEY_CHECK, keyCheckOf } from './change-key';

interface KeyConfig {
  secretKey?: string;
  dataDir: string;
  retentionDays?: number;
}

/** Stretched with scrypt, since a person may have chosen a weak key. */
export const deriveKey = (text: string) => scryptSync(text.trim(), 'seawall', 32);

/** Writes a draft and links it into place, so that two processes that start at once read the same key. */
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
  // The name must be on disk before anything is sealed.
  await syncFolder(dataDir);
}

/** Throws unless the key is this database's. */
export async function openSecretKey(db: Sql, config: KeyConfig): Promise<Buffer> {
  const { secretKey, dataDir, retentionDays = DEFAULT_RETENTION_DAYS } = config;
  const file = join(dataDir, 'secret.key');
  const refuse = (cause: string) =>
    new Problem(
      409,
      `${cause}. Set SEAWALL_SECRET_KEY to this database's key: if it was generated, it is the content of ` +
        'secret.key in the data folder of the first start. If it is gone for good, see `seawall change-key --help`',
    );

  if (!secretKey && !existsSync(file)) {
    // Looked for again, because a process that shares the folder may have just made both.
    if ((await readInstallation(db)) && !existsSync(file)) throw refuse(`There is no secret key at ${file}`);
    await generateKeyFile(dataDir, file);
  }
  const key = deriveKey(secretKey ?? readFileSync(file, 'utf8'));

  if (!(await readInstallation(db))) await insertInstallationIfAbsent(db, keyCheckOf(key), retentionDays);
  const installation = await readInstallation(db);
  try {
    unseal(key, KEY_CHECK, installation?.keyCheck ?? '');
  } catch {
    throw refuse(`The secret key in ${secretKey ? 'SEAWALL_SECRET_KEY' : file} is wrong`);
  }
  return key;
}

/** Moves the database to `newKey`. With `lost` the present key is not needed, and what it sealed is deleted. */
export async function changeSecretKey(db: Database, config: KeyConfig, newKey: string, lost = false) {
  if (!newKey.trim()) throw new Problem(400, 'The new key is empty');
  return changeKey(db, lost ? undefined : await openSecretKey(db, config), deriveKey(newKey));
}
