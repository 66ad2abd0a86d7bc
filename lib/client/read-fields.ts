import { isContainer, setKey, type Json, type JsonObject } from '@/lib/core/json';

/** `body.lines[0].id` as `['body', 'lines', 0, 'id']`. The empty path is the whole. */
const partsOf = (path: string) =>
  Array.from(path.matchAll(/\[(\d+)\]|[^.[]+/g), ([key, index]) => (index ? Number(index) : key));

function member(value: Json | undefined, key: string | number): Json | undefined {
  return isContainer(value) && Object.hasOwn(value, key) ? (value as JsonObject)[key] : undefined;
}

export function valueAt(output: Json | undefined, path: string): Json | undefined {
  return partsOf(path).reduce(member, output);
}

/** A list is made no longer than this for the sake of one index. */
const LONGEST_LIST = 10;

function withNullAt(value: Json | undefined, [key, ...rest]: (string | number)[]): Json {
  if (key === undefined || (typeof key === 'number' && key >= LONGEST_LIST)) return value ?? null;
  const parent = value ?? (typeof key === 'number' ? [] : {});
  setKey(parent as JsonObject, String(key), withNullAt(member(parent, key), rest));
  return parent;
}

/** An output with a `null` to fill in at each path. */
export function outputSkeleton(paths: string[]): Json {
  return paths.map(partsOf).reduce<Json>(withNullAt, null) ?? {};
}
