// @ts-check
import { inRoot } from './run.js';

/** @type {import('esbuild').BuildOptions} How the server is bundled, for the package and for tests. */
export const BUNDLE_OPTIONS = {
  absWorkingDir: inRoot('.'),
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: ['pg-native'],
  // CommonJS dependencies expect `require`.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
};
