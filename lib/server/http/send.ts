import type { OutgoingHttpHeaders } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { Reply } from '@/lib/features/reply';
import type { ServerRequest } from '@/lib/features/server-request';

const API_HEADERS = {
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
};

export function send(request: ServerRequest, { status, headers, body = '' }: Reply): Promise<void> | void {
  // On Node 20, spreading these would make a new hidden class for every request.
  const head: OutgoingHttpHeaders = Object.assign({}, API_HEADERS, headers);
  if (request.renewedCookies) head['set-cookie'] ??= request.renewedCookies;
  if (typeof body !== 'string') return stream(request, status, head, body);
  if (status !== 204) head['content-length'] = Buffer.byteLength(body);
  request.respond(status, head).end(body);
}

/**
 * The head waits for the first chunk, so that a source that fails at once is still answered with a problem. A later
 * failure cuts the connection, so that half an export cannot pass for a whole one.
 */
async function stream(
  request: ServerRequest,
  status: number,
  head: OutgoingHttpHeaders,
  body: AsyncIterable<string | Uint8Array>,
): Promise<void> {
  const chunks = body[Symbol.asyncIterator]();
  try {
    const first = await chunks.next();
    const response = request.respond(status, head);
    if (first.done || request.method === 'HEAD') return void response.end();
    response.write(first.value);
    await pipeline({ [Symbol.asyncIterator]: () => chunks }, response);
  } catch (error) {
    // The client left.
    if ((error as NodeJS.ErrnoException).code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error;
  } finally {
    await chunks.return?.();
  }
}
