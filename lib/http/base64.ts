import type { BodyChunk } from '@/lib/core/call';
import { kindOf } from '@/lib/core/expression/value';
import type { Json } from '@/lib/core/json';
import { holding, Unsendable } from './request-parts';

function isBase64(text: string): boolean {
  const [, digits, padding] = /^([A-Za-z\d+/]*|[\w-]*)(={0,2})$/.exec(text.replace(/[\r\n]/g, '')) ?? [];
  if (digits === undefined || digits.length % 4 === 1) return false;
  return !padding || (digits.length + padding.length) % 4 === 0;
}

/** Node's decoder skips what it cannot read, which would send other bytes. Line breaks and base64url are fine. */
export function checkBase64(value: Json, place: string): void {
  if (typeof value === 'string' && isBase64(value)) return;
  const fault =
    typeof value === 'string' ? 'is not valid base64' : `must be text, not of type ${kindOf(value)}`;
  throw new Unsendable(`${place} ${fault}`, holding(value));
}

export const chunkBytes = (chunk: BodyChunk): Buffer =>
  typeof chunk === 'string' ? Buffer.from(chunk) : Buffer.from(chunk.base64, 'base64');
