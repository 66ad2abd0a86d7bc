import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type IncomingHttpHeaders, type IncomingMessage, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { Worker } from 'node:worker_threads';
import type { Logger } from 'pino';
import { Problem } from '@/lib/core/problem';
import { packagePath } from '@/lib/db/package-path';
import type { Render } from '../http/listener';

const HOP_BY_HOP = ['connection', 'keep-alive', 'trailer', 'upgrade', 'expect', 'transfer-encoding'];

const endToEnd = (headers: IncomingHttpHeaders) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.includes(name)));

/**
 * Under `seawall start`, Next runs in a thread of its own and pages are forwarded to it. The first page starts the
 * thread, so a server that only runs workflows never loads Next.
 *
 * The thread is kept because it spares runs a stall. We timed single chain3 runs beside page loads, with Next here and
 * in the main thread by turns, on two busy cores. The slowest run during the first page took 85 ms, against 950 ms;
 * at five pages a second, p99 was 49 ms against 79 ms. The price is 30 MiB, and a first page that takes half as long again.
 */
export function openConsole(log: Logger): Render {
  const pass = randomUUID();
  let running: Promise<AddressInfo> | undefined;

  async function startThread(): Promise<AddressInfo> {
    const thread = new Worker(packagePath('lib/server/console/thread.js'), {
      workerData: { pass, dir: packagePath() },
      env: { ...process.env, NEXT_TELEMETRY_DISABLED: '1' },
      execArgv: [],
      // Next always prints that it is loading, and standard output is for the command's result alone.
      stdout: true,
    });
    thread.stdout.resume();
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

  return async (request, answerHeaders) => {
    const { address: host, port } = await (running ??= startThread());
    const { method, url: path, signal } = request;
    if (signal.aborted) return;
    // A body of unknown length must be framed on this hop too, whatever the method.
    const framing = request.headers['transfer-encoding'] && { 'transfer-encoding': 'chunked' };
    const headers = { ...endToEnd(request.headers), ...framing, 'x-pass': pass };
    const inner = forward({ host, port, method, path, headers, signal, agent: false });
    // An error before the answer rejects `once` below, and a later one also shows in the answer's stream.
    inner.on('error', () => {});
    try {
      // Node refuses to write some headers. Flushing here makes that fail this request, and not the process.
      inner.flushHeaders();
      const [answer] = (await once(request.body.pipe(inner), 'response')) as [IncomingMessage];
      const head = { ...answerHeaders, ...endToEnd(answer.headers) };
      await pipeline(answer, request.respond(answer.statusCode ?? 500, head));
    } catch (error) {
      // A browser that leaves in the middle of a page is no fault.
      if (!request.signal.aborted) throw error;
    } finally {
      inner.destroy();
    }
  };
}
