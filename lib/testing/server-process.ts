import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { packagePath } from '@/lib/db/package-path';
import { createApiClient, TEST_ADMIN_TOKEN } from './api-client';
import { freePort } from './free-port';

interface Options {
  /** At least a test database's `env`. */
  env: Record<string, string>;
  /** The engine alone: `url` and `api` then lead nowhere. */
  worker?: boolean;
}

/** The API and engine in a process of their own, to kill, freeze and restart. Resolves once it serves. */
export async function startServerProcess({ env, worker }: Options) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const logs: string[] = [];
  let child: ChildProcess;
  let exited: Promise<number | null>;

  async function launch(): Promise<void> {
    child = fork(packagePath('lib/testing/server-process-main.ts'), [worker ? 'worker' : 'server'], {
      cwd: packagePath(),
      execArgv: ['--import', 'tsx'],
      env: {
        NODE_ENV: 'production',
        PATH: process.env.PATH,
        PORT: String(port),
        SEAWALL_ADMIN_TOKEN: TEST_ADMIN_TOKEN,
        ...env,
      },
      silent: true,
    });
    child.stdout!.resume();
    createInterface(child.stderr!).on('line', (line) => logs.push(line));
    exited = once(child, 'close').then(([code]) => code as number | null);
    const isReady = await Promise.race([once(child, 'message').then(() => true), exited.then(() => false)]);
    if (!isReady) throw new Error(`The server did not start:\n${logs.join('\n')}`);
  }

  /** Gives the exit code. */
  function end(signal: NodeJS.Signals) {
    child.kill(signal);
    child.kill('SIGCONT');
    return exited;
  }

  await launch();
  return {
    url,
    api: createApiClient(url),
    logs,
    get pid() {
      return child.pid!;
    },
    kill: () => end('SIGKILL'),
    /** Drains, as in a rolling restart. */
    stop: () => end('SIGTERM'),
    freeze: () => void child.kill('SIGSTOP'),
    thaw: () => void child.kill('SIGCONT'),
    /** On the same port, after killing it if it still runs. */
    async restart() {
      await end('SIGKILL');
      await launch();
    },
  };
}

export type ServerProcess = Awaited<ReturnType<typeof startServerProcess>>;
