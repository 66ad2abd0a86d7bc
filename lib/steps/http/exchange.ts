import type { Dispatcher } from 'undici';
import { LIMITS } from '@/lib/core/limits';
import { discardConnection, releaseConnection, takeConnection, type Connection } from './connections';

export const DEADLINE = 'SEAWALL_DEADLINE';
export const TOO_LARGE = 'SEAWALL_TOO_LARGE';

export interface WireRequest {
  origin: string;
  path: string;
  method: string;
  /** Names and values in turn. */
  headers: string[];
  body: string | Buffer | undefined;
  publicOnly: boolean;
}

export interface Exchange {
  /** False proves that no byte of the request left. */
  sent: boolean;
  /** 0 until the head of an answer arrives. */
  status: number;
  headers: Record<string, string>;
  chunks: Buffer[];
  /** The code of what cut it short. Never a message, which could name a secret host. */
  error: string | undefined;
}

class Handler implements Dispatcher.DispatchHandler {
  private readonly exchange: Exchange = { sent: false, status: 0, headers: {}, chunks: [], error: undefined };
  private readonly timer: NodeJS.Timeout;
  private bytes = 0;
  private settled = false;

  constructor(
    private readonly connection: Connection,
    timeoutMs: number,
    private readonly resolve: (exchange: Exchange) => void,
  ) {
    this.timer = setTimeout(() => this.expire(), timeoutMs);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    // undici may start a request again on a new socket. Only the engine decides on a resend.
    if (this.settled || this.exchange.sent)
      controller.abort(Object.assign(new Error(), { code: 'ECONNRESET' }));
    else this.exchange.sent = true;
  }

  onResponseStart(_: unknown, status: number, headers: Record<string, string | string[] | undefined>): void {
    if (status < 200) return;
    for (const name in headers) {
      const value = headers[name];
      if (Array.isArray(value)) headers[name] = value.join(', ');
    }
    this.exchange.status = status;
    this.exchange.headers = headers as Record<string, string>;
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.bytes += chunk.length;
    if (this.bytes > LIMITS.responseBytes) controller.abort(Object.assign(new Error(), { code: TOO_LARGE }));
    else this.exchange.chunks.push(chunk);
  }

  onResponseEnd(): void {
    this.settle(undefined);
  }

  onResponseError(_: unknown, error: NodeJS.ErrnoException): void {
    this.settle(error.code ?? error.name);
  }

  private expire(): void {
    // After a stall of this process timers fire before sockets are read, and the answer may be waiting there.
    if (this.exchange.sent) setImmediate(() => this.settle(DEADLINE));
    else this.settle(DEADLINE);
  }

  private settle(error: string | undefined): void {
    if (this.settled) return;
    this.settled = true;
    clearTimeout(this.timer);
    if (error === undefined) releaseConnection(this.connection);
    // Not from inside undici's own callback, which is still walking the connection's queue.
    else queueMicrotask(() => discardConnection(this.connection));
    this.exchange.error = error;
    this.resolve(this.exchange);
  }
}

/** One request and its raw answer. Always resolves, within `timeoutMs`. */
export function exchange(request: WireRequest, timeoutMs: number, mustBeFresh: boolean): Promise<Exchange> {
  return new Promise((resolve) => {
    const connection = takeConnection(request.origin, request.publicOnly, mustBeFresh);
    connection.client.dispatch(request, new Handler(connection, timeoutMs, resolve));
  });
}
