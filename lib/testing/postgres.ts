import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFile, chown, mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './free-port';
import { findProgram, unprivilegedUser } from './programs';

export interface ThrowawayPostgres {
  /** Of the database `postgres`, as its superuser. */
  url: string;
  port: number;
  /** Its data folder. */
  folder: string;
  /** `immediate` is a crash: the next start recovers from the log. */
  stop(mode?: 'fast' | 'immediate'): Promise<void>;
  start(): Promise<void>;
  restart(mode?: 'fast' | 'immediate'): Promise<void>;
  /** Makes a standby the primary. */
  promote(): Promise<void>;
  /** Stops it and deletes its files, which also happens when this process ends. */
  remove(): Promise<void>;
}

interface PostgresOptions {
  /** Keeps fsync on, as a benchmark must. */
  durable?: boolean;
  settings?: Record<string, string | number>;
  /** Where its folder is made. */
  under?: string;
  /** Written into its folder, by name: certificates, or a `pg_hba.conf`. */
  files?: Record<string, string | Buffer>;
  /** Makes it a streaming copy of that server. */
  standbyOf?: ThrowawayPostgres;
}

/** A private PostgreSQL on a free loopback port. */
export async function startPostgres(options: PostgresOptions = {}): Promise<ThrowawayPostgres> {
  const initdb = findProgram('initdb');
  if (!initdb) throw new Error('PostgreSQL is not installed: initdb was not found');
  const pgCtl = join(dirname(initdb), 'pg_ctl');
  const folder = await mkdtemp(join(options.under ?? tmpdir(), 'seawall-postgres-'));
  const user = unprivilegedUser();
  if (user.uid && user.gid) await chown(folder, user.uid, user.gid);
  const asOwner = { ...user, cwd: folder, env: { ...process.env, PGDATA: folder } };
  const run = async (program: string, ...args: string[]) =>
    void (await promisify(execFile)(program, args, asOwner));

  // Its input closes however this process ends, kill -9 included.
  const janitor = spawn('sh', ['-c', 'read _; "$0" stop -m immediate; rm -rf "$PGDATA"', pgCtl], {
    ...asOwner,
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  janitor.unref();

  if (options.standbyOf) {
    const copy = ['--write-recovery-conf', '--checkpoint=fast', '--no-sync', '--no-manifest'];
    await run(findProgram('pg_basebackup')!, '-d', options.standbyOf.url, '-D', folder, ...copy);
  } else {
    await run(initdb, '--username=postgres', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync');
  }
  for (const [name, content] of Object.entries(options.files ?? {})) {
    await writeFile(join(folder, name), content, { mode: 0o600 });
    if (user.uid && user.gid) await chown(join(folder, name), user.uid, user.gid);
  }
  const port = await freePort();
  const settings = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    max_connections: 200,
    fsync: options.durable ? 'on' : 'off',
    ...options.settings,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = '${value}'\n`);
  await appendFile(join(folder, 'postgresql.conf'), lines.join(''));

  const start = () => run(pgCtl, 'start', '--log=server.log');
  const stop = (mode = 'fast') => run(pgCtl, 'stop', `--mode=${mode}`);
  await start();
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    port,
    folder,
    promote: () => run(pgCtl, 'promote'),
    start,
    stop,
    restart: (mode) => stop(mode).then(start),
    async remove() {
      janitor.ref();
      janitor.stdin.end();
      await once(janitor, 'exit');
    },
  };
}
