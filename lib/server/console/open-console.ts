import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import {
  type IncomingHttpHeaders,
  type IncomingMessage,
  request as forward,
  type Server,
  type ServerResponse,
} from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Worker } from 'node:worker_threads';
import type { Logger } from 'pino';
import { Problem } from '@/lib/core/problem';
import { packagePath } from '@/lib/db/package-path';

export type Render = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

export interface ConsoleOptions {
  server: Server;
  url: string;
  /** Compile the console as it is edited. */
  dev: boolean;
  log: Logger;
}

const OF_ONE_HOP = ['connection', 'keep-alive', 'trailer', 'upgrade', 'expect', 'transfer-encoding'];

const endToEnd = (headers: IncomingHttpHeaders) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !OF_ONE_HOP.includes(name)));

/**
 * Next runs in a thread of its own. It wraps `Date` and `setImmediate`, and its first page turns on hooks for every
 * promise, which together cost the engine a tenth of its speed. A page starts the thread if there is none, so a
 * server that only runs workflows never loads Next.
 */
export function openConsole({ server, url, dev, log }: ConsoleOptions): Render {
  const { hostname, port } = new URL(url);
  const pass = randomUUID();
  let running: Promise<AddressInfo> | undefined;

  async function startThread(): Promise<AddressInfo> {
    const thread = new Worker(packagePath('lib/server/console/thread.js'), {
      workerData: { pass, dir: packagePath(), dev, hostname, port: Number(port || 80) },
      env: { ...process.env, NEXT_TELEMETRY_DISABLED: '1' },
      execArgv: [],
      // Next reports its loading there, with no switch, and standard output is for the result alone.
      stdout: !dev,
    });
    if (!dev) thread.stdout.resume();
    const address = await new Promise<AddressInfo>((resolve, reject) => {
      thread.on('message', resolve).on('error', reject);
      thread.on('exit', () => {
        running = undefined;
        reject(new Problem(503, 'The console could not start'));
      });
    });
    thread.on('error', (err) => log.error({ err }, 'The console stopped, and will start again')).unref();
    return address;
  }
  const threadAddress = () => (running ??= startThread());

  async function render(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { address: host, port } = await threadAddress();
    if (response.destroyed) return;
    // A body of unknown length must be framed on this hop too, whatever the method.
    const framing = request.headers['transfer-encoding'] && { 'transfer-encoding': 'chunked' };
    const headers = { ...endToEnd(request.headers), ...framing, 'x-pass': pass };
    const inner = forward({ host, port, method: request.method, path: request.url, headers, agent: false });
    response.once('close', () => inner.destroy());
    // Whatever the waiting below has not met shows in the answer's stream.
    inner.on('error', () => {});
    try {
      // Here, where a header that Node refuses to write fails this request and not the process.
      inner.flushHeaders();
      const [answer] = (await once(request.pipe(inner), 'response')) as [IncomingMessage];
      await pipeline(answer, response.writeHead(answer.statusCode ?? 500, endToEnd(answer.headers)));
    } catch (error) {
      // A browser that leaves in the middle of a page is no fault.
      if (!response.destroyed) throw error;
    }
  }

  /** The development server tells the browser of edits over a WebSocket. */
  async function relay({ url, headers }: IncomingMessage, socket: Duplex): Promise<void> {
    const { address, port } = await threadAddress();
    const lines = Object.entries({ ...headers, 'x-pass': pass }).map((header) => `${header.join(': ')}\r\n`);
    socket.unshift(`GET ${url} HTTP/1.1\r\n${lines.join('')}\r\n`);
    await pipeline(socket, connect(port, address), socket);
  }

  if (dev) server.on('upgrade', (request, socket) => relay(request, socket).catch(() => socket.destroy()));
  return render;
}
