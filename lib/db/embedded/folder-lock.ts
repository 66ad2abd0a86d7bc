import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdir, rm, symlink } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    return !['ECONNREFUSED', 'ENOENT'].includes((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    socket.destroy();
  }
}

/**
 * Node has no flock, and a pid file misleads after a reboot or across containers. So each contender listens
 * on a Unix socket of its own in the folder, then backs off if another one answers. Returns the release.
 */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const id = randomBytes(6).toString('hex');
  const own = `${id}.lock`;
  const server = createServer((socket) => socket.destroy()).unref();
  const release = async () => {
    server.close();
    await rm(join(folder, own), { force: true });
  };

  // A socket's path may be only about 100 bytes long.
  const shortcut = join(tmpdir(), `seawall-${id}`);
  await symlink(resolve(folder), shortcut);
  try {
    await once(server.listen(join(shortcut, own)), 'listening');
    for (const name of await readdir(folder)) {
      if (name === own || !/^[0-9a-f]{12}\.lock$/.test(name)) continue;
      if (await isListening(join(shortcut, name))) {
        throw new Error(
          `The embedded database in ${resolve(folder)} is in use by another Seawall process. ` +
            'Stop that one, choose another SEAWALL_DATA_DIR, or set DATABASE_URL to share a PostgreSQL.',
        );
      }
      await rm(join(folder, name), { force: true });
    }
    return release;
  } catch (error) {
    await release();
    throw error;
  } finally {
    await rm(shortcut);
  }
}
