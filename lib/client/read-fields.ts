import { isJsonObject, setKey, type Json, type JsonObject } from '@/lib/core/json';

/** The value at a dotted path such as `body.id`. The empty path is the whole. */
export function valueAt(output: Json | undefined, path: string): Json | undefined {
  return (path ? path.split('.') : []).reduce<Json | undefined>(
    (value, key) => (isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined),
    output,
  );
}

/** An output with a `null` to fill in at each path. */
export function outputSkeleton(paths: string[]): JsonObject {
  const skeleton: JsonObject = {};
  for (const path of paths.filter(Boolean).sort()) {
    const keys = path.split('.');
    let parent = skeleton;
    for (const key of keys.slice(0, -1)) {
      if (!isJsonObject(valueAt(parent, key))) setKey(parent, key, {});
      parent = parent[key] as JsonObject;
    }
    setKey(parent, keys.at(-1) ?? '', null);
  }
  return skeleton;
}
