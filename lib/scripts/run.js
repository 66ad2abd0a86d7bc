// @ts-check
// The files in this folder run before anything is installed, so they are JavaScript and import only Node.
import { spawnSync } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** @param {string} path */
export const inRoot = (path) => join(ROOT, path);

process.env.NEXT_TELEMETRY_DISABLED = '1';
process.env.CHECKPOINT_DISABLE = '1';

/**
 * Runs a tool of this project and says whether it succeeded.
 * @param {string[]} command
 * @param {{env?: Record<string, string>, stdio?: import('node:child_process').StdioOptions}} [options]
 */
export function run([program = '', ...args], { env, stdio = 'inherit' } = {}) {
  const PATH = `${inRoot('node_modules/.bin')}${delimiter}${process.env.PATH}`;
  const { status, error } = spawnSync(program, args, {
    cwd: ROOT,
    stdio,
    env: { ...process.env, PATH, ...env },
  });
  if (error) console.error(error.message);
  return status === 0;
}

/**
 * A step that the command cannot go on without. It prints to stderr, which leaves stdout to the command.
 * @param {string[]} command
 * @param {Record<string, string>} [env]
 */
export function mustRun(command, env) {
  if (run(command, { env, stdio: ['ignore', 2, 2] })) return;
  console.error(`Failed: ${command.join(' ')}`);
  process.exit(1);
}
