import { fileURLToPath } from 'node:url';
import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';
import { lacks } from './lib/testing/programs.ts';

const files = (kind: string) => `{lib,components,bench}/**/*.${kind}.ts`;
const project = (test: TestProjectInlineConfiguration['test']): TestProjectInlineConfiguration => ({
  extends: true,
  test,
});

export default defineConfig({
  resolve: { alias: { '@': fileURLToPath(new URL('.', import.meta.url)) } },
  test: {
    exclude: ['**/node_modules/**'],
    testTimeout: 60_000,
    hookTimeout: 90_000,
    // Most files spend their time waiting on real backoffs, so two cores have room for more.
    maxWorkers: 5,
    // Loading the server afresh for each file would take a third of the suite's CPU.
    isolate: false,
    projects: [
      project({ name: 'unit', include: [files('test')], exclude: [files('{db,pg}.test')] }),
      project({ name: 'embedded', include: [files('db.test')] }),
      project({
        name: 'postgres',
        include: lacks('postgresql') ? [] : [files('{db,pg}.test')],
        globalSetup: 'lib/testing/postgres-setup.ts',
      }),
    ],
  },
});
