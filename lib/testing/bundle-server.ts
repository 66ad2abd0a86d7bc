import { hash } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { build, type BuildOptions } from 'esbuild';
import { packagePath } from '@/lib/db/package-path';
import { BUNDLE_OPTIONS } from '@/lib/scripts/bundle-options.js';

let bundled: Promise<string> | undefined;

/**
 * The path of server-process-main.ts as one JavaScript file, made from today's source.
 * A TypeScript loader would cost every process that a test starts over a second of CPU.
 */
export function bundledServer(): Promise<string> {
  return (bundled ??= bundleProgram('lib/testing/server-process-main.ts'));
}

/** Gives the path of the file that it made. */
export async function bundleProgram(entry: string, options: BuildOptions = {}): Promise<string> {
  const { outputFiles } = await build({
    ...BUNDLE_OPTIONS,
    ...options,
    entryPoints: [entry],
    write: false,
  });
  const { contents } = outputFiles[0]!;
  const path = packagePath('.compiled', `${basename(entry, '.ts')}-${hash('sha1', contents)}.js`);
  if (existsSync(path)) return path;
  // Written aside and renamed, since another test worker may be starting the same file.
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, contents);
  renameSync(`${path}.${process.pid}`, path);
  return path;
}
