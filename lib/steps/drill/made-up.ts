import { isJsonObject, setKey, stringifyJson, type Json, type JsonObject } from '@/lib/core/json';

const READ = /(?<![\w.])(?:input|item|steps)(?:\.\??\w+\b(?!\()|\[\d{1,2}\])*/g;
const LIST_BEFORE = /(?:"items":"\{\{|\bsize\(|\bsum\(|\bin)\s*$/;
const BASE64_BEFORE = /"base64":"\{\{\s*$/;
const LIST_AFTER = /^\.(?:map|filter|all|exists|exists_one|size|sum|join)\(/;

/** Makes up data that has the fields a definition reads. Each is the number 1, or a list or base64 where that is used. */
export class DataMaker {
  private readonly reads = new Set<string>();
  private readonly lists = new Set<string>();
  private readonly bytes = new Set<string>();

  constructor(definition: Json) {
    const text = stringifyJson(definition);
    for (const { 0: written, index } of text.matchAll(READ)) {
      const path = written.replaceAll('?', '');
      const end = index + written.length;
      this.reads.add(path);
      const before = text.slice(Math.max(0, index - 20), index);
      if (LIST_BEFORE.test(before) || LIST_AFTER.test(text.slice(end, end + 12))) this.lists.add(path);
      if (BASE64_BEFORE.test(before) || path.endsWith('.base64')) this.bytes.add(path);
    }
  }

  /** `known`, with whatever else is read below `root` added. */
  complete(root: string, known: Json | undefined, fields = this.fieldsBelow(root)): Json {
    // Longest first, so that a field that is also read whole keeps its members.
    const longestFirst = fields.toSorted((a, b) => b.length - a.length);
    let value = known;
    for (const field of longestFirst) {
      const isList = this.lists.has(`${root}.${field}`) && root !== 'item';
      const scalar = this.bytes.has(`${root}.${field}`) ? 'AQ==' : 1;
      value = withField(value, field.match(/\[\d+\]|[^.[\]]+/g) ?? [], isList ? this.list() : scalar);
    }
    return value ?? (this.lists.has(root) ? this.list() : {});
  }

  private list(): Json {
    return [this.complete('item', undefined)];
  }

  private fieldsBelow(root: string): string[] {
    const below = [...this.reads].filter(
      (path) => path.startsWith(`${root}.`) || path.startsWith(`${root}[`),
    );
    return below.map((path) => path.slice(root.length).replace(/^\./, ''));
  }
}

function withField(holder: Json | undefined, [key, ...rest]: string[], leaf: Json): Json {
  if (key === undefined) return holder === undefined ? leaf : holder;
  if (key.startsWith('[')) {
    const list = Array.isArray(holder) ? holder : [];
    const length = Math.max(list.length, Math.min(Number(key.slice(1, -1)), 99) + 1);
    return Array.from({ length }, (_, index) => withField(list[index], rest, leaf));
  }
  const object: JsonObject = isJsonObject(holder) ? { ...holder } : {};
  setKey(object, key, withField(Object.hasOwn(object, key) ? object[key] : undefined, rest, leaf));
  return object;
}
