import type { OutgoingHttpHeaders } from 'node:http';
import { stringifyJson } from '@/lib/core/json';

type Content = string | AsyncIterable<string | Uint8Array>;

/** An answer that is not simply the route's response with the route's status. */
export class Reply {
  constructor(
    readonly status: number,
    readonly headers: OutgoingHttpHeaders = {},
    readonly body?: Content,
  ) {}
}

export function withStatus(status: number, value: unknown): Reply {
  if (value === undefined) return new Reply(status);
  return new Reply(status, { 'content-type': 'application/json' }, stringifyJson(value));
}

/** An iterable is read only as fast as the client takes it, and is closed if the client leaves. */
export function content(
  body: Content,
  contentType: string,
  { filename, status = 200 }: { filename?: string; status?: number } = {},
): Reply {
  const headers: OutgoingHttpHeaders = { 'content-type': contentType };
  if (filename)
    headers['content-disposition'] = `attachment; filename="${filename.replace(/[^\w.-]/g, '_')}"`;
  return new Reply(status, headers, body);
}
