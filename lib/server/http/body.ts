import { isUtf8 } from 'node:buffer';
import { nextSizeClass, type Reservation } from '@/lib/core/byte-budget';
import { clock } from '@/lib/core/clock';
import { parseUserJson, type Json } from '@/lib/core/json';
import { parseInPieces } from '@/lib/core/json-pieces';
import { LIMITS, MIB } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import { turns } from '@/lib/core/turns';
import type { ServerRequest } from '@/lib/features/server-request';

/** Room for an input at its limit, indented or with every non-ASCII character escaped. */
const DEFAULT_MAX_BYTES = 4 * LIMITS.inputBytes;

/** `{runs: [{input: ...}]}` is the deepest wrapping. The contracts' `json` applies the exact limit. */
const ENVELOPE_LEVELS = 3;
/** Arrays and objects in one body: one for every 11 bytes of the largest batch. Parsed, they take about 200 MiB. */
const MOST_CONTAINERS = 3_000_000;
const ROOM_PATIENCE_MS = 3000;

function tooLarge(maxBytes: number): Problem {
  const size = maxBytes < MIB ? `${maxBytes / 1024} KiB` : `${maxBytes / MIB} MiB`;
  const inputs =
    maxBytes === DEFAULT_MAX_BYTES ? `, and an input's limit is ${LIMITS.inputBytes / MIB} MiB` : '';
  return new Problem(413, `The request's body is past the limit of ${size}${inputs}`);
}

/** Waits briefly, so that a program which sends a few large requests together is seldom refused. */
async function waitForRoom(room: Reservation, bytes: number): Promise<void> {
  const timer = clock.setTimeout(() => room.release(), ROOM_PATIENCE_MS);
  const hasRoom = await room.grow(bytes);
  clock.clearTimeout(timer);
  if (!hasRoom)
    throw new Problem(429, 'Too many large requests are under way, so nothing was done. Send it again');
}

/**
 * After a refusal, the rest of the body is read and thrown away. Closing the connection instead would reset it
 * before the client had read the reason.
 */
export function readBody(
  { headers, body }: ServerRequest,
  room: Reservation,
  maxBytes = DEFAULT_MAX_BYTES,
): Promise<Buffer> {
  const { 'content-length': length, 'content-encoding': encoding = 'identity' } = headers;
  if (Number(length) > maxBytes) throw tooLarge(maxBytes);
  if (encoding !== 'identity') throw new Problem(415, `Send the body uncompressed, not as ${encoding}`);
  return new Promise((resolve, reject) => {
    const abandon = () => reject(new Problem(400, 'The connection closed before the body ended'));
    if (body.destroyed) return abandon();
    const chunks: Buffer[] = [];
    let bytes = 0;
    let waiting: Promise<void> | undefined;
    const refuse = (problem: Problem) => {
      chunks.length = 0;
      body.removeAllListeners('data').resume();
      reject(problem);
    };
    body.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > maxBytes) return refuse(tooLarge(maxBytes));
      chunks.push(chunk);
      if (bytes <= room.bytes) return;
      body.pause();
      waiting = waitForRoom(room, Number(length) || nextSizeClass(bytes, maxBytes));
      waiting.then(() => body.resume(), refuse);
    });
    const finish = () => {
      room.shrink(bytes);
      resolve(Buffer.concat(chunks.splice(0)));
    };
    body.on('end', () => (waiting ? void waiting.then(finish, reject) : finish()));
    body.on('error', abandon);
  });
}

const parse = (text: string) => parseUserJson(text, { envelope: ENVELOPE_LEVELS });

function textOf(raw: Buffer): string {
  if (!isUtf8(raw)) throw new Problem(400, 'The body is not UTF-8');
  return raw.toString();
}

/** Reads JSON whatever the Content-Type says, since `curl -d` labels JSON as a form. */
export const parseBody = (raw: Buffer): Json | undefined =>
  raw.length === 0 ? undefined : parse(textOf(raw));

/** Like `parseBody`, but in turns of `owner`. It returns at the start of a turn, which leaves time to validate. */
export async function parseLargeBody(raw: Buffer, owner: string): Promise<Json> {
  await turns.next(owner);
  const rules = { parse, refusesRepeats: true, mostContainers: MOST_CONTAINERS };
  const body = await parseInPieces(textOf(raw), turns.pacer(owner), rules);
  await turns.next(owner);
  return body;
}
