import { MIMEType, promisify } from 'node:util';
import { brotliDecompress, gunzip, inflate, inflateRaw } from 'node:zlib';
import { parseUserJson, TOO_DEEP, type Json } from '@/lib/core/json';
import { LIMITS, MIB } from '@/lib/core/limits';
import type { Mask } from './mask';

export const OVER_LIMIT = `is larger than the limit of ${LIMITS.responseBytes / MIB} MiB`;

/** `problem` completes "its body ...". `body` is then whatever can still be shown. */
export interface ReadBody {
  body: Json;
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

const UTF8 = new TextDecoder();
const JSON_TYPE = /^\s*[\w.+-]+\/(?:[\w.+-]+\+)?json\s*(?:[;,]|$)/i;

function decode(bytes: Buffer, contentType: string): string {
  if (!/charset=(?!"?utf-?8\b)/i.test(contentType)) return UTF8.decode(bytes);
  const decoder = new TextDecoder(new MIMEType(contentType).params.get('charset') ?? undefined);
  // Streaming avoids a shortcut in Node that reads windows-1252 as ISO 8859-1 and loses "€".
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}

export function readBody(bytes: Buffer, contentType: string, mask: Mask): ReadBody {
  if (bytes.length === 0) return { body: null };
  let text: string;
  try {
    text = decode(bytes, contentType);
  } catch {
    return { body: null, problem: `is in a charset that Seawall cannot read (${contentType})` };
  }
  if (!JSON_TYPE.test(contentType)) return { body: mask.text(text) };
  try {
    return { body: mask.parsed(parseUserJson(text, { lastKeyWins: true }), text) };
  } catch (error) {
    if (!text.trim()) return { body: null };
    // The parser's own words would quote the body, and so perhaps part of a secret.
    const tooDeep = (error as Error).message.includes(TOO_DEEP);
    return { body: mask.text(text), problem: tooDeep ? TOO_DEEP : 'is not valid JSON' };
  }
}
