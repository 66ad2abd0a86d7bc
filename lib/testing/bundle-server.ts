import { hash } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { build } from 'esbuild';
import { packagePath } from '@/lib/db/package-path';

let bundled: Promise<string> | undefined;

/**
 * The path of server-process-main.ts as one JavaScript file, made from today's source.
 * A TypeScript loader would cost every process that a test starts over a second of CPU.
 */
export function bundledServer(): Promise<string> {
  return (bundled ??= bundle());
}

async function bundle(): Promise<string> {
  const { outputFiles } = await build({
    absWorkingDir: packagePath(),
    entryPoints: ['lib/testing/server-process-main.ts'],
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
    external: ['pg-native'],
    // CommonJS dependencies expect `require`.
    banner: {
      js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
    },
  });
  const { contents } = outputFiles[0]!;
  const path = packagePath('.compiled', `server-${hash('sha1', contents)}.js`);
  if (existsSync(path)) return path;
  // Written aside and renamed, since another test worker may be starting the same file.
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, contents);
  renameSync(`${path}.${process.pid}`, path);
  return path;
}
