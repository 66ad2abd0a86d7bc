import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { packagePath } from '@/lib/db/package-path';

export const peerPath = (path: string) => packagePath(`bench/peers/${path}`);

/** Restate's SDK needs Node 22, and Temporal's server is not on npm. */
const PROGRAMS = ['nodejs=22.22.3', 'temporalio-cli=1.7.0'];

export function installPeers(): void {
  const run = (command: string, ...args: string[]) =>
    execFileSync(command, args, { cwd: peerPath(''), stdio: ['ignore', 'ignore', 'inherit'] });
  if (!existsSync(peerPath('node_modules'))) run('npm', 'ci');
  if (!existsSync(peerPath('.tools')))
    run('micromamba', 'create', '--yes', '--prefix=./.tools', '--channel=conda-forge', ...PROGRAMS);
}
