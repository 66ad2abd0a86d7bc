import { createHash, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdtemp, rename, rm } from 'node:fs/promises';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { readMigrations } from '@/lib/db/migrate';
import { type DatabaseOptions, openDatabase } from '@/lib/db/open-database';
import { createPool } from '@/lib/db/pool';

export interface TestDatabase {
  /** For `openDatabase`. */
  options: DatabaseOptions;
  /** For a child process. */
  env: { DATABASE_URL: string; SEAWALL_DATA_DIR: string };
  drop(): Promise<void>;
}

const TEMPLATE = 'seawall_template';

const scratchFolder = () => mkdtemp(join(tmpdir(), 'seawall-test-'));
const removeFolder = (folder: string) => rm(folder, { recursive: true, force: true });
const urlOf = (serverUrl: string, database: string) => new URL(`/${database}`, serverUrl).href;

async function administer(serverUrl: string, statement: string): Promise<void> {
  const pool = createPool({ connectionString: serverUrl });
  await pool.query(statement).finally(() => pool.end());
}

export async function createPostgresTemplate(serverUrl: string): Promise<void> {
  await administer(serverUrl, `create database ${TEMPLATE}`);
  await (await openDatabase({ databaseUrl: urlOf(serverUrl, TEMPLATE), dataDir: '' })).close();
}

/** Kept between runs, because creating one takes several seconds. */
async function embeddedTemplate(): Promise<string> {
  const hash = createHash('sha256').update(JSON.stringify(readMigrations())).digest('hex').slice(0, 12);
  const template = join(tmpdir(), `seawall-template-${userInfo().uid}-${hash}`);
  if (existsSync(template)) return template;
  const draft = await scratchFolder();
  await (await openDatabase({ dataDir: draft })).close();
  // Another test file may have got there first.
  await rename(draft, template).catch(() => removeFolder(draft));
  return template;
}

/** A migrated, empty database of the kind that this vitest project tests, or of the kind asked for. */
export async function createTestDatabase(kind?: 'embedded'): Promise<TestDatabase> {
  const serverUrl = kind ? undefined : process.env.SEAWALL_TEST_POSTGRES;
  const dataDir = await scratchFolder();
  const name = `test_${randomBytes(6).toString('hex')}`;
  if (serverUrl) await administer(serverUrl, `create database ${name} template ${TEMPLATE}`);
  else await cp(await embeddedTemplate(), dataDir, { recursive: true });
  const databaseUrl = serverUrl && urlOf(serverUrl, name);
  return {
    options: { databaseUrl, dataDir },
    env: { DATABASE_URL: databaseUrl ?? '', SEAWALL_DATA_DIR: dataDir },
    async drop() {
      if (serverUrl) await administer(serverUrl, `drop database ${name} with (force)`);
      await removeFolder(dataDir);
    },
  };
}
