import { isUtf8 } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import { parseUserJson, type Json } from '@/lib/core/json';
import { LIMITS, MIB } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';

/** Room for an input at its limit, indented or with every non-ASCII character escaped. */
const DEFAULT_MAX_BYTES = 4 * LIMITS.inputBytes;

/** `{runs: [{input: ...}]}` is the deepest wrapping. The contracts' `json` applies the exact limit. */
const ENVELOPE_LEVELS = 3;

function tooLarge(maxBytes: number): Problem {
  const size = maxBytes < MIB ? `${maxBytes / 1024} KiB` : `${maxBytes / MIB} MiB`;
  const inputs =
    maxBytes === DEFAULT_MAX_BYTES ? `, and an input's limit is ${LIMITS.inputBytes / MIB} MiB` : '';
  return new Problem(413, `The request's body is past the limit of ${size}${inputs}`);
}

/** Past the limit the rest is thrown away as it arrives: closing instead would reset the client before it read why. */
export function readBody(request: IncomingMessage, maxBytes = DEFAULT_MAX_BYTES): Promise<Buffer> {
  const { 'content-length': length, 'content-encoding': encoding = 'identity' } = request.headers;
  if (Number(length) > maxBytes) throw tooLarge(maxBytes);
  if (encoding !== 'identity') throw new Problem(415, `Send the body uncompressed, not as ${encoding}`);
  return new Promise((resolve, reject) => {
    const abandon = () => reject(new Problem(400, 'The connection closed before the body ended'));
    if (request.destroyed) return abandon();
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= maxBytes) return void chunks.push(chunk);
      chunks.length = 0;
      request.removeAllListeners('data');
      reject(tooLarge(maxBytes));
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', abandon);
  });
}

/** Whatever its Content-Type says, since `curl -d` calls JSON a form. */
export function parseBody(raw: Buffer): Json | undefined {
  if (raw.length === 0) return undefined;
  if (!isUtf8(raw)) throw new Problem(400, 'The body is not UTF-8');
  return parseUserJson(raw.toString(), { envelope: ENVELOPE_LEVELS });
}
