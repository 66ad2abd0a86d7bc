import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdir, rm, symlink } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Problem } from '@/lib/core/problem';

const newId = () => randomBytes(6).toString('hex');

/** A socket's path may be only about 100 bytes long. */
async function throughShortPath<Result>(folder: string, work: (path: string) => Promise<Result>) {
  const shortcut = join(tmpdir(), `seawall-${newId()}`);
  await symlink(resolve(folder), shortcut);
  return work(shortcut).finally(() => rm(shortcut));
}

/** A connection to the process that holds the folder, if one does. Removes the sockets of dead processes. */
export function callHolder(folder: string, except?: string): Promise<Socket | undefined> {
  return throughShortPath(folder, async (path) => {
    for (const name of await readdir(folder)) {
      if (name === except || !/^[0-9a-f]{12}\.lock$/.test(name)) continue;
      const socket = connect(join(path, name)).on('error', () => {});
      try {
        await once(socket, 'connect');
        return socket;
      } catch (error) {
        if (!/^(ECONNREFUSED|ECONNRESET|ENOENT)$/.test((error as NodeJS.ErrnoException).code ?? ''))
          throw error;
        await rm(join(folder, name), { force: true });
      }
    }
  });
}

/**
 * Node has no flock, and a pid file misleads after a reboot or across containers. So each contender listens
 * on a Unix socket of its own in the folder, then backs off if another one answers. Returns a function that unlocks.
 */
export async function lockFolder(folder: string, onCall: (socket: Socket) => void) {
  const own = `${newId()}.lock`;
  const server = createServer((socket) => onCall(socket.on('error', () => {}))).unref();
  const release = async () => {
    server.close();
    await rm(join(folder, own), { force: true });
  };

  await throughShortPath(folder, (path) => once(server.listen(join(path, own)), 'listening'));
  const holder = await callHolder(folder, own);
  if (!holder) return release;
  holder.destroy();
  await release();
  throw new Problem(
    409,
    `The embedded database in ${resolve(folder)} is in use by another Seawall process. ` +
      'Stop that one, choose another SEAWALL_DATA_DIR, or set DATABASE_URL to share a PostgreSQL.',
  );
}
