import { promisify } from 'node:util';
import { brotliDecompress, gunzip, inflate, inflateRaw } from 'node:zlib';
import { decodeBody } from '@/lib/core/charset';
import { NUMBER_PAST_LIMIT } from '@/lib/core/decimal';
import { parseUserJson, TOO_DEEP, type Json } from '@/lib/core/json';
import { LIMITS, MIB } from '@/lib/core/limits';

export const OVER_LIMIT = `is larger than the limit of ${LIMITS.responseBytes / MIB} MiB`;

/** `problem` completes "its body ...". `body` is then whatever can still be shown. */
export interface ReadBody {
  body: Json;
  /** The text that `body` was read from. */
  source?: string;
  problem?: string;
}

const CAP = { maxOutputLength: LIMITS.responseBytes };
const unzip = (bytes: Buffer) => promisify(gunzip)(bytes, CAP);
const DECOMPRESSORS = new Map<string, (bytes: Buffer) => Promise<Buffer>>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['br', (bytes) => promisify(brotliDecompress)(bytes, CAP)],
  // RFC 9110 §8.4.1.2: some servers leave out the zlib wrapper, whose first byte ends in 8.
  ['deflate', (bytes) => promisify((bytes[0]! & 0x0f) === 8 ? inflate : inflateRaw)(bytes, CAP)],
]);
/** Any other name, such as "identity" or a misplaced "utf-8", leaves the bytes as they are. */
const UNREADABLE = ['zstd', 'compress'];

/** Gives the plain bytes, or what is wrong with them. */
export async function decompress(bytes: Buffer, contentEncoding: string): Promise<Buffer | string> {
  const codings = contentEncoding.toLowerCase().match(/[^\s,]+/g) ?? [];
  if (codings.length > 3) return 'is compressed too many times over';
  for (const coding of codings.reverse()) {
    const decompressor = DECOMPRESSORS.get(coding);
    if (UNREADABLE.includes(coding)) return `is encoded as "${coding}", which Seawall cannot read`;
    if (!decompressor) continue;
    try {
      bytes = await decompressor(bytes);
    } catch (error) {
      const tooLarge = (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE';
      return tooLarge ? `${OVER_LIMIT} once decompressed` : `is not valid ${coding}`;
    }
  }
  return bytes;
}

const JSON_TYPE = /^\s*[\w.+-]+\/(?:[\w.+-]+\+)?json\s*(?:[;,]|$)/i;

/** The parser's own words would quote the body, and so perhaps part of a secret. */
function problemOf({ message }: Error): string {
  if (message.includes(TOO_DEEP)) return TOO_DEEP;
  if (message.includes(NUMBER_PAST_LIMIT)) return 'holds a number that is too large, too small or too long';
  return 'is not valid JSON';
}

export function readBody(bytes: Buffer, contentType: string): ReadBody {
  if (bytes.length === 0) return { body: null };
  const text = decodeBody(bytes, contentType);
  if (typeof text !== 'string') return { body: text, source: text.base64 };
  if (!JSON_TYPE.test(contentType)) return { body: text, source: text };
  try {
    return { body: parseUserJson(text, { lastKeyWins: true }), source: text };
  } catch (error) {
    return text.trim() ? { body: text, source: text, problem: problemOf(error as Error) } : { body: null };
  }
}
