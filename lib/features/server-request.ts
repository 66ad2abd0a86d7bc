import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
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
  /** Set by the authenticator when it extends a session or finds it ended. The answer must carry them. */
  renewedCookies?: string[];
  /** The answer's status, once it has begun. */
  readonly status?: number;
  /** Begins the answer, and returns the stream for its body. Destroying that stream cuts the connection. */
  respond(status: number, headers: OutgoingHttpHeaders): Writable;
}
