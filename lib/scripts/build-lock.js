// @ts-check
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inRoot } from './run.js';

const LOCK = inRoot('.seawall-build.lock');

function isAbandoned() {
  try {
    const pid = Number(readFileSync(LOCK, 'utf8'));
    return pid === process.pid || !process.kill(pid, 0);
  } catch {
    return true;
  }
}

/**
 * Lets one process build at a time, so that a server and its workers can be started together from a fresh clone.
 * @param {() => Promise<void>} work
 */
export async function withBuildLock(work) {
  for (;;) {
    try {
      writeFileSync(LOCK, String(process.pid), { flag: 'wx' });
      break;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EEXIST') throw error;
      if (isAbandoned()) rmSync(LOCK, { force: true });
      else await sleep(250);
    }
  }
  try {
    await work();
  } finally {
    rmSync(LOCK, { force: true });
  }
}
