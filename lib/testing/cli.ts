import { execFileSync } from 'node:child_process';
import { packagePath } from '@/lib/db/package-path';
import { inheritedFlags } from './node-flags';

let isBuilt = false;

/**
 * Node's arguments for the built `seawall` command. Only the first call goes through the launcher, which reads
 * every source file to see whether the build is up to date.
 */
export function seawallCommand(...args: string[]): string[] {
  if (!isBuilt) execFileSync(process.execPath, [packagePath('lib/scripts/seawall.js'), '--version']);
  isBuilt = true;
  return [...inheritedFlags(), packagePath('dist/main.js'), ...args];
}
