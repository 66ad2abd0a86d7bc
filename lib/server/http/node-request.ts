import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Readable, Writable } from 'node:stream';
import type { ServerRequest } from '@/lib/features/server-request';

/** This is on the path of every run, so whatever most requests never read is a getter. */
export class NodeRequest implements ServerRequest {
  readonly method: string;
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: Readable;
  status?: number;

  constructor(private readonly response: ServerResponse) {
    const { method = 'GET', url = '', headers } = response.req;
    this.method = method;
    this.url = url;
    this.headers = headers;
    this.body = response.req;
  }

  get peer() {
    return this.response.req.socket.remoteAddress ?? '';
  }

  get signal(): AbortSignal {
    const { response } = this;
    if (response.destroyed) return AbortSignal.abort();
    const controller = new AbortController();
    response.once('close', () => response.writableEnded || controller.abort());
    return controller.signal;
  }

  respond(status: number, headers: OutgoingHttpHeaders): Writable {
    this.response.writeHead(status, headers);
    this.status = status;
    return this.response;
  }
}
