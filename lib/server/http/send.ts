import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { Reply } from '@/lib/features/reply';

const API_HEADERS = {
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
};

export function send(response: ServerResponse, { status, headers, body = '' }: Reply): Promise<void> | void {
  const head = { ...API_HEADERS, ...headers };
  if (typeof body !== 'string') return stream(response, () => response.writeHead(status, head), body);
  if (status !== 204) head['content-length'] = Buffer.byteLength(body);
  response.writeHead(status, head).end(body);
}

/** The head waits for the first chunk, so that a source that fails at once is still answered with a problem. */
async function stream(
  response: ServerResponse,
  writeHead: () => void,
  body: AsyncIterable<string | Uint8Array>,
): Promise<void> {
  const chunks = body[Symbol.asyncIterator]();
  try {
    const first = await chunks.next();
    writeHead();
    if (first.done || response.req.method === 'HEAD') return void response.end();
    response.write(first.value);
    await pipeline({ [Symbol.asyncIterator]: () => chunks }, response);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error;
  } finally {
    await chunks.return?.();
  }
}
