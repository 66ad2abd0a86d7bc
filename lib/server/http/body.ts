import { isUtf8 } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import { nextSizeClass, type Reservation } from '@/lib/core/byte-budget';
import { clock } from '@/lib/core/clock';
import { parseUserJson, type Json } from '@/lib/core/json';
import { parseInPieces } from '@/lib/core/json-pieces';
import { LIMITS, MIB } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import { turns } from '@/lib/core/turns';

/** Room for an input at its limit, indented or with every non-ASCII character escaped. */
const DEFAULT_MAX_BYTES = 4 * LIMITS.inputBytes;

/** `{runs: [{input: ...}]}` is the deepest wrapping. The contracts' `json` applies the exact limit. */
const ENVELOPE_LEVELS = 3;
/** One for every 11 bytes of the largest batch. They take about 200 MiB. */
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

/** After a refusal the rest is thrown away as it arrives: closing instead would reset the client before it read why. */
export function readBody(
  request: IncomingMessage,
  room: Reservation,
  maxBytes = DEFAULT_MAX_BYTES,
): Promise<Buffer> {
  const { 'content-length': length, 'content-encoding': encoding = 'identity' } = request.headers;
  if (Number(length) > maxBytes) throw tooLarge(maxBytes);
  if (encoding !== 'identity') throw new Problem(415, `Send the body uncompressed, not as ${encoding}`);
  return new Promise((resolve, reject) => {
    const abandon = () => reject(new Problem(400, 'The connection closed before the body ended'));
    if (request.destroyed) return abandon();
    const chunks: Buffer[] = [];
    let bytes = 0;
    let waiting: Promise<void> | undefined;
    const refuse = (problem: Problem) => {
      chunks.length = 0;
      request.removeAllListeners('data').resume();
      reject(problem);
    };
    request.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > maxBytes) return refuse(tooLarge(maxBytes));
      chunks.push(chunk);
      if (bytes <= room.bytes) return;
      request.pause();
      waiting = waitForRoom(room, Number(length) || nextSizeClass(bytes, maxBytes));
      waiting.then(() => request.resume(), refuse);
    });
    const finish = () => {
      room.shrink(bytes);
      resolve(Buffer.concat(chunks.splice(0)));
    };
    request.on('end', () => (waiting ? void waiting.then(finish, reject) : finish()));
    request.on('error', abandon);
  });
}

const parse = (text: string) => parseUserJson(text, { envelope: ENVELOPE_LEVELS });

function textOf(raw: Buffer): string {
  if (!isUtf8(raw)) throw new Problem(400, 'The body is not UTF-8');
  return raw.toString();
}

/** Whatever its Content-Type says, since `curl -d` calls JSON a form. */
export const parseBody = (raw: Buffer): Json | undefined =>
  raw.length === 0 ? undefined : parse(textOf(raw));

/** Like `parseBody`, in turns of `owner`. It ends at the start of one, which leaves time to check the body's shape. */
export async function parseLargeBody(raw: Buffer, owner: string): Promise<Json> {
  await turns.next(owner);
  const rules = { parse, refusesRepeats: true, mostContainers: MOST_CONTAINERS };
  const body = await parseInPieces(textOf(raw), turns.pacer(owner), rules);
  await turns.next(owner);
  return body;
}
