import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
import { PassThrough, Readable, type Writable } from 'node:stream';
import { ReadableStream } from 'node:stream/web';
import type { ServerRequest } from '@/lib/features/server-request';
import { addressesOf } from './connections';

export function toWebHeaders(headers: OutgoingHttpHeaders): Headers {
  const pairs = Object.entries(headers).flatMap(([name, values = []]) =>
    [values].flat().map((value): [string, string] => [name, String(value)]),
  );
  return new Headers(pairs);
}

/** A request that Next gave to a route handler or to proxy.ts. The answer goes to `onResponse` as it begins. */
export class WebRequest implements ServerRequest {
  readonly method: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly peer: string;
  readonly signal: AbortSignal;
  readonly body: Readable;
  status?: number;

  constructor(
    request: Request,
    private readonly onResponse: (response: Response) => void,
  ) {
    const { pathname, search } = new URL(request.url);
    this.method = request.method;
    this.url = pathname + search;
    this.headers = Object.fromEntries(request.headers);
    this.peer = addressesOf(request).peer ?? '';
    this.signal = request.signal;
    this.body = Readable.from((request.body as ReadableStream | null) ?? [], { objectMode: false });
    // Next drops the body if the client has already left. That must not pass for an empty body.
    if (this.signal.aborted) this.body.destroy();
  }

  respond(status: number, headers: OutgoingHttpHeaders): Writable {
    const body = new PassThrough();
    // Node 20's `Readable.toWeb` would read thousands of chunks ahead of a slow client.
    const stream = status === 204 ? null : (ReadableStream.from(body) as BodyInit);
    const response = new Response(stream, { status, headers: toWebHeaders(headers) });
    // Otherwise Next would gzip every answer, however small, and those that hold a token too.
    response.headers.append('cache-control', 'no-transform');
    this.onResponse(response);
    this.status = status;
    if (this.signal.aborted) body.destroy();
    this.signal.addEventListener('abort', () => body.destroy());
    return body;
  }
}
