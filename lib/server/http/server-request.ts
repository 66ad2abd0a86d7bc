import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Readable, Writable } from 'node:stream';

/**
 * A request as the API and the page guard see it, whichever server received it. `NodeRequest` adapts the server of
 * `seawall start`, and `WebRequest` adapts Next's.
 */
export interface ServerRequest {
  readonly method: string;
  /** The path and the query. */
  readonly url: string;
  readonly headers: IncomingHttpHeaders;
  /** The address of the other end of the socket. */
  readonly peer: string;
  readonly body: Readable;
  /** Aborts if the client leaves before the answer has ended. */
  readonly signal: AbortSignal;
  /** Set by the authenticator when it extends a session. The answer must carry them. */
  renewedCookies?: string[];
  /** The answer's status, once it has begun. */
  readonly status?: number;
  /** Begins the answer, and returns the stream for its body. Destroying that stream cuts the connection. */
  respond(status: number, headers: OutgoingHttpHeaders): Writable;
}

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
