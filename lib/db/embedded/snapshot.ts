import { once } from 'node:events';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { basename, join } from 'node:path';
import { MessageChannel, type Worker } from 'node:worker_threads';
import { callHolder } from './folder-lock';
import { clusterIn, requireCluster, snapshotsIn } from './layout';

type Answer = { name: string } | { failure: string };

/** In the process that has the folder open: keeps a copy of it for each client of its lock socket, until that closes. */
export function serveSnapshot(socket: Socket, dataDir: string, thread: () => Promise<Worker>): void {
  socket.once('data', () => void keepCopy());

  async function keepCopy() {
    let copy: string | undefined;
    const hungUp = new Promise((resolve) => socket.once('close', resolve));
    const answer = (message: Answer) => socket.write(JSON.stringify(message));
    try {
      await mkdir(snapshotsIn(dataDir), { recursive: true });
      copy = await mkdtemp(join(snapshotsIn(dataDir), 'copy-'));
      const { port1, port2 } = new MessageChannel();
      (await thread()).postMessage({ copyTo: clusterIn(copy), reply: port2 }, [port2]);
      const [failure] = (await once(port1, 'message')) as [string | null];
      port1.close();
      answer(failure ? { failure } : { name: basename(copy) });
    } catch (error) {
      answer({ failure: (error as Error).message });
    }
    await hungUp;
    // The next start clears whatever is left.
    if (copy) await rm(copy, { recursive: true, force: true }).catch(() => {});
  }
}

/** Gives `work` a data folder to read: this one if it is free, or else a copy made by the process that has it open. */
export async function withReadableFolder<Result>(
  dataDir: string,
  work: (dataDir: string) => Promise<Result>,
) {
  requireCluster(dataDir);
  const holder = await callHolder(dataDir);
  if (!holder) return work(dataDir);
  try {
    holder.write('snapshot');
    const { value } = (await holder[Symbol.asyncIterator]().next()) as { value?: string };
    const answer = JSON.parse(value ?? '{"failure": "it stopped"}') as Answer;
    if ('failure' in answer)
      throw new Error(`The running server could not copy its database: ${answer.failure}`);
    return await work(join(snapshotsIn(dataDir), answer.name));
  } finally {
    holder.destroy();
  }
}
