import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { PrismaPg } from '@prisma/adapter-pg';
import { bindMigrationAwareSqlAdapterFactory } from '@prisma/driver-adapter-utils';
import * as bindings from '@prisma/schema-engine-wasm/schema_engine_bg';
import pg from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createTestDatabase } from '@/lib/testing/database';
import { CHECKED_COLUMNS } from './checked-columns';
import { readMigrations } from './migrate';
import { packagePath } from './package-path';

// Prisma's own schema engine judges the migrations: its WebAssembly build, which needs no download.
const files = readdirSync(packagePath('prisma/schema')).map((path) => ({
  path,
  content: readFileSync(packagePath('prisma/schema', path), 'utf8'),
}));
const filters = { externalTables: [], externalEnums: [] };
let engine;
let database;
let pool;

/** The adapter cannot read the catalog's `"char"` columns, so they are passed off as text. */
class CatalogPool extends pg.Pool {
  async query(...args) {
    const result = await super.query(...args);
    for (const field of result.fields ?? []) {
      if (field.dataTypeID === pg.types.builtins.CHAR) field.dataTypeID = pg.types.builtins.TEXT;
    }
    // Prisma ignores check constraints, but its engine cannot read their kind as text. A test below covers them.
    if (result.fields?.some(({ name }) => name === 'constraint_definition')) result.rows = [];
    return result;
  }
}

beforeAll(async () => {
  const script = createRequire(import.meta.url).resolve('@prisma/schema-engine-wasm/schema_engine_bg');
  const { instance } = await WebAssembly.instantiate(readFileSync(script.replace(/js$/, 'wasm')), {
    './schema_engine_bg.js': bindings,
  });
  bindings.__wbg_set_wasm(instance.exports);
  instance.exports.__wbindgen_start();
  database = await createTestDatabase();
  pool = new CatalogPool({ connectionString: database.options.databaseUrl });
  engine = await bindings.SchemaEngine.new(
    { datamodels: files.map(({ path, content }) => [path, content]) },
    () => {},
    bindMigrationAwareSqlAdapterFactory(new PrismaPg(pool)),
  );
});
afterAll(() => pool.end().then(database.drop));

test('the migrations build what the Prisma schema declares', async () => {
  const { stdout } = await engine.diff({
    from: { tag: 'schemaDatasource', files, configDir: '.' },
    to: { tag: 'schemaDatamodel', files },
    script: true,
    filters,
  });
  expect(stdout.trim()).toBe('-- This is an empty migration.');
});

test('`prisma migrate deploy` finds nothing left to do', async () => {
  const migrationsList = {
    baseDir: 'prisma/migrations',
    lockfile: { path: 'migration_lock.toml', content: 'provider = "postgresql"' },
    shadowDbInitScript: '',
    migrationDirectories: readMigrations().map(({ name, script }) => ({
      path: name,
      migrationFile: { path: 'migration.sql', content: { tag: 'ok', value: script } },
    })),
  };
  expect(await engine.applyMigrations({ migrationsList, filters })).toEqual({ appliedMigrationNames: [] });
});

test('the check constraints allow exactly the values that the code lists', async () => {
  const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const listed = Object.entries(CHECKED_COLUMNS).flatMap(([model, fields]) =>
    Object.entries(fields).map(([field, values]) => [
      `${model === 'user' ? 'app_user' : snakeCase(model)}.${snakeCase(field)}`,
      values.toSorted(),
    ]),
  );
  const { rows } = await pool.query(
    `select conrelid::regclass || '.' || attname as name, pg_get_constraintdef(c.oid) as definition
     from pg_constraint c join pg_attribute on attrelid = conrelid and attnum = conkey[1]
     where contype = 'c' and connamespace = current_schema()::regnamespace`,
  );
  const checked = rows.map(({ name, definition }) => [
    name,
    /'{(.*)}'/.exec(definition)[1].split(',').sort(),
  ]);
  expect(Object.fromEntries(checked)).toEqual(Object.fromEntries(listed));
  await expect(
    pool.query(`insert into app_user (id, name, email, role) values ('', '', '', 'root')`),
  ).rejects.toThrow('app_user_role_check');
});
