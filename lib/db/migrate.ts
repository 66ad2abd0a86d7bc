import { createHash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Sql } from './database';
import { packagePath } from './package-path';

export interface Migration {
  name: string;
  checksum: string;
  script: string;
}

// Prisma's own lock and table, so that `prisma migrate deploy` and Seawall see each other's work.
const PRISMA_LOCK = 72707369;
const CREATE_HISTORY = `create table if not exists _prisma_migrations (
  id varchar(36) primary key not null,
  checksum varchar(64) not null,
  finished_at timestamptz,
  migration_name varchar(255) not null,
  logs text,
  rolled_back_at timestamptz,
  started_at timestamptz not null default now(),
  applied_steps_count integer not null default 0
)`;

export function readMigrations(): Migration[] {
  const folder = packagePath('prisma/migrations');
  return readdirSync(folder)
    .filter((name) => /^\d+_/.test(name))
    .sort()
    .map((name) => {
      // Git may check the file out with either line ending.
      const script = readFileSync(join(folder, name, 'migration.sql'), 'utf8').replaceAll('\r\n', '\n');
      return { name, script, checksum: createHash('sha256').update(script).digest('hex') };
    });
}

/** Call it in a transaction: all pending migrations apply, or none. */
export async function migrate(sql: Sql, migrations = readMigrations()): Promise<void> {
  await sql.query('select pg_advisory_xact_lock($1::bigint)', [PRISMA_LOCK]);
  await sql.query(CREATE_HISTORY);
  const applied = await sql.query<Omit<Migration, 'script'>>(
    `select migration_name as name, checksum from _prisma_migrations
     where finished_at is not null and rolled_back_at is null`,
  );
  for (const { name, checksum } of applied) {
    const known = migrations.find((migration) => migration.name === name);
    if (!known) {
      throw new Error(`The database is newer than this Seawall: it has migration ${name}. Upgrade Seawall.`);
    }
    if (known.checksum !== checksum) {
      throw new Error(`Migration ${name} has been edited since it was applied to this database.`);
    }
  }
  for (const { name, checksum, script } of migrations) {
    if (applied.some((migration) => migration.name === name)) continue;
    await sql.query(script);
    await sql.query(
      `insert into _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count)
       values ($1, $2, $3, clock_timestamp(), 1)`,
      [randomUUID(), checksum, name],
    );
  }
}
