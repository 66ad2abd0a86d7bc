import { once } from 'node:events';
import { chmod, mkdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { DatabaseLog } from '../database';
import { packagePath } from '../package-path';
import { IDLE_TRANSACTION_MS } from '../pool';
import { lockFolder } from './folder-lock';
import { PortSocket } from './port-socket';

export interface Embedded {
  stream: () => PortSocket;
  close(): Promise<void>;
}

/** PGlite in a thread of its own. If that thread dies, the next connection starts another, which recovers. */
export async function startEmbedded(dataDir: string, log?: DatabaseLog): Promise<Embedded> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  await chmod(dataDir, 0o700);
  const unlock = await lockFolder(dataDir);
  let running: Promise<Worker> | undefined;

  const startThread = () =>
    new Promise<Worker>((ready, fail) => {
      const thread = new Worker(packagePath('lib/db/embedded/thread.js'), {
        workerData: { folder: resolve(dataDir, 'postgres'), idleTransactionMs: IDLE_TRANSACTION_MS },
        execArgv: [],
      });
      let reason: string | undefined;
      thread.on('message', ({ fatal }: { fatal?: string }) => (fatal ? (reason = fatal) : ready(thread)));
      thread.on('error', (error: Error) => (reason ??= error.message));
      thread.on('exit', () => {
        running = undefined;
        if (reason) log?.warn({ reason }, 'The embedded database stopped');
        fail(new Error(`The embedded database could not start: ${reason}`));
      });
    });
  const thread = () => (running ??= startThread());

  try {
    await thread();
  } catch (error) {
    await unlock();
    throw error;
  }
  return {
    stream: () => new PortSocket(async (port) => (await thread()).postMessage(port, [port])),
    async close() {
      const last = await running?.catch(() => undefined);
      if (last) {
        last.postMessage('close');
        await once(last, 'exit');
      }
      await unlock();
    },
  };
}
