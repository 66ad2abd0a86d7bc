import { once } from 'node:events';
import { chmod, mkdir, rm } from 'node:fs/promises';
import { Worker } from 'node:worker_threads';
import type { DatabaseLog } from '../database';
import { packagePath } from '../package-path';
import { lockFolder } from './folder-lock';
import { clusterIn, refuseIfMoved, snapshotsIn } from './layout';
import { PortSocket } from './port-socket';
import { serveSnapshot } from './snapshot';
import { diskFull, watchSpace } from './space';

export interface Embedded {
  stream: () => PortSocket;
  requireSpace(): void;
  close(): Promise<void>;
}

const RESTART_PAUSE_MS = 2000;

function startFailure(reason = ''): Error {
  const message = `The embedded database could not start: ${reason}`;
  return /no space left|quota exceeded/i.test(reason) ? diskFull(message) : new Error(message);
}

/** PGlite in a thread of its own. If that thread dies, the next connection starts another, which recovers. */
export async function startEmbedded(
  dataDir: string,
  idleTransactionMs: number,
  log?: DatabaseLog,
): Promise<Embedded> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  await chmod(dataDir, 0o700);
  let running: Promise<Worker> | undefined;

  const startThread = () =>
    new Promise<Worker>((resolve, reject) => {
      const worker = new Worker(packagePath('lib/db/embedded/thread.js'), {
        workerData: { folder: clusterIn(dataDir), idleTransactionMs },
        execArgv: [],
      });
      let served = false;
      let reason: string | undefined;
      worker.on('message', ({ fatal }: { fatal?: string }) => {
        reason = fatal;
        if (fatal) return;
        served = true;
        resolve(worker);
      });
      worker.on('error', (error: Error) => (reason ??= error.message));
      worker.on('exit', () => {
        if (served && reason) log?.warn({ reason }, 'The embedded database stopped, and will start again');
        if (served) running = undefined;
        else setTimeout(() => (running = undefined), RESTART_PAUSE_MS).unref();
        reject(startFailure(reason));
      });
    });
  const thread = () => (running ??= startThread());

  const unlock = await lockFolder(dataDir, (socket) => serveSnapshot(socket, dataDir, thread));
  try {
    refuseIfMoved(dataDir);
    await rm(snapshotsIn(dataDir), { recursive: true, force: true });
    await thread();
  } catch (error) {
    await unlock();
    throw error;
  }
  return {
    stream: () => new PortSocket(async (port) => (await thread()).postMessage({ port }, [port])),
    requireSpace: watchSpace(dataDir),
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
