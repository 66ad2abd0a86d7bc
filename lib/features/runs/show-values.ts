import { ByteBudget } from '@/lib/core/byte-budget';
import type { Json } from '@/lib/core/json';
import {
  bytesOf,
  contentOf,
  type MaybeDeferred,
  partsOf,
  readFrom,
  type ReadValue,
  sizeOf,
} from '@/lib/core/large-value';
import { MIB } from '@/lib/core/limits';
import { loadValues, type ValueSource } from '@/lib/engine/values/load-values';
import type { Show } from '@/lib/run/describe/describe-steps';

/** Enough for an answer of the largest size, which a run shows twice: in its attempt, and as its step's output. */
export const WHOLE_BYTES = 20 * MIB;
export const BRIEF_BYTES = 256 * 1024;
/** A value this small is always shown, since saying that it is left out would take as much room. */
const TINY_BYTES = 64;

/** Bounds the large values in memory for all the requests that this process is answering. */
const budget = new ByteBudget({ medium: 16 * MIB, large: 64 * MIB });

async function readAll(source: ValueSource, values: MaybeDeferred[]): Promise<ReadValue> {
  const parts = [...new Set(values.flatMap(partsOf))];
  const room = budget.reserve(source.runId);
  try {
    await room.grow(bytesOf(parts));
    return readFrom(await loadValues(source, parts));
  } finally {
    room.release();
  }
}

export async function showValue(source: ValueSource, value: MaybeDeferred): Promise<Json> {
  return contentOf(value, await readAll(source, [value]));
}

/**
 * Describes a run or a part of it. Every value is there if they come to no more than `mostBytes`. Otherwise the
 * smallest are, up to `BRIEF_BYTES`, and the others are left out. `describe` is called twice, first to measure.
 */
export async function showValues<Description>(
  source: ValueSource,
  mostBytes: number,
  describe: (show: Show) => Description,
): Promise<Description> {
  const found: { id: string; value: MaybeDeferred; bytes: number }[] = [];
  describe((value, id) => {
    found.push({ id, value, bytes: sizeOf(value) });
    return {};
  });
  const total = found.reduce((sum, { bytes }) => sum + bytes, 0);
  let room = total <= mostBytes ? total : BRIEF_BYTES;
  const shown: MaybeDeferred[] = [];
  const omitted = new Map<string, number>();
  for (const { id, value, bytes } of found.sort((a, b) => a.bytes - b.bytes)) {
    if ((room -= bytes) >= 0 || bytes <= TINY_BYTES) shown.push(value);
    else omitted.set(id, bytes);
  }
  const read = await readAll(source, shown);
  return describe((value, id) => {
    const bytes = omitted.get(id);
    return bytes === undefined ? { value: contentOf(value, read) } : { omitted: { id, bytes } };
  });
}
