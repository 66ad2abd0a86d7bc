import { packagePath } from '@/lib/db/package-path';
import { createApiClient, TEST_ADMIN_TOKEN } from './api-client';
import { bundledServer } from './bundle-server';
import { startChild } from './child-process';
import { freePort } from './free-port';
import { inheritedFlags } from './node-flags';

interface Options {
  /** At least a test database's `env`. */
  env: Record<string, string>;
  /** The engine alone: `url` and `api` then lead nowhere. */
  worker?: boolean;
  /** Stock `next start` on the last build, in place of today's source. */
  next?: boolean;
}

/** Node's arguments for stock `next start`, kept to loopback. */
export const NEXT_START = [
  packagePath('node_modules/next/dist/bin/next'),
  'start',
  packagePath(),
  '--hostname=127.0.0.1',
];

/** A free port for a server in another process: the environment that it needs, and the way to call it. */
export async function planServer(env: Record<string, string>) {
  const PORT = String(await freePort());
  const url = `http://127.0.0.1:${PORT}`;
  const defaults = {
    NODE_ENV: 'production' as const,
    PATH: process.env.PATH,
    SEAWALL_ADMIN_TOKEN: TEST_ADMIN_TOKEN,
  };
  return { url, api: createApiClient(url), env: { ...defaults, PORT, ...env } };
}

/** The API and engine in a process of their own, to kill, freeze and restart. Resolves once it serves. */
export async function startServerProcess(options: Options) {
  const { url, api, env } = await planServer(options.env);
  const args = options.next ? NEXT_START : [await bundledServer(), options.worker ? 'worker' : 'server'];
  const logs: string[] = [];
  const launch = () =>
    startChild(process.execPath, [...inheritedFlags(), ...args], {
      cwd: packagePath(),
      env,
      logs,
      stdio: 'pipe',
    });
  let running = launch();
  await running.ready(/ is running/);
  return {
    url,
    api,
    logs,
    get pid() {
      return running.pid;
    },
    get hasExited() {
      return (running.child.exitCode ?? running.child.signalCode) !== null;
    },
    kill: () => running.end(),
    /** Drains, as in a rolling restart. */
    stop: () => running.end('SIGTERM'),
    freeze: () => void running.child.kill('SIGSTOP'),
    thaw: () => void running.child.kill('SIGCONT'),
    /** On the same port, after killing it if it still runs. */
    async restart() {
      await running.end();
      running = launch();
      await running.ready(/ is running/);
    },
  };
}

export type ServerProcess = Awaited<ReturnType<typeof startServerProcess>>;
