import { createHash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Problem } from '@/lib/core/problem';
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

export type AppliedMigration = Omit<Migration, 'script'>;

/** Empty for a database that Seawall has never started on. */
export async function appliedMigrations(sql: Sql): Promise<AppliedMigration[]> {
  const [history] = await sql.query(`select where to_regclass('_prisma_migrations') is not null`);
  if (!history) return [];
  return sql.query(
    `select migration_name as name, checksum from _prisma_migrations
     where finished_at is not null and rolled_back_at is null`,
  );
}

/** Checks that this release has every applied migration, unchanged, and returns them. `holder` is for the error. */
export function matchMigrations(
  holder: string,
  applied: AppliedMigration[],
  known: Migration[],
): Migration[] {
  for (const { name, checksum } of applied) {
    const match = known.find((migration) => migration.name === name);
    if (!match) {
      throw new Problem(
        409,
        `The ${holder} is newer than this Seawall: it has migration ${name}. Upgrade Seawall.`,
      );
    }
    if (match.checksum !== checksum) {
      throw new Problem(409, `Migration ${name} has been edited since the ${holder} had it applied.`);
    }
  }
  return known.filter(({ name }) => applied.some((migration) => migration.name === name));
}

/** Call it in a transaction: all pending migrations apply, or none. */
export async function migrate(sql: Sql, migrations = readMigrations()): Promise<void> {
  await sql.query('select pg_advisory_xact_lock($1::bigint)', [PRISMA_LOCK]);
  await sql.query(CREATE_HISTORY);
  const done = matchMigrations('database', await appliedMigrations(sql), migrations);
  for (const { name, checksum, script } of migrations.filter((migration) => !done.includes(migration))) {
    await sql.query(script);
    await sql.query(
      `insert into _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count)
       values ($1, $2, $3, clock_timestamp(), 1)`,
      [randomUUID(), checksum, name],
    );
  }
}
