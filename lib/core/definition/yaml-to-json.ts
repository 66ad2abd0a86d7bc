import { isAlias, isMap, isScalar, type Document, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { parseNumber } from '../decimal';
import { isJsonObject, nestsTooDeep, setKey, TOO_DEEP, type Json, type JsonObject } from '../json';
import { LIMITS, MIB } from '../limits';
import { shorten } from '../words';

export class YamlFault extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

const MAX_ALIASED_SIZE = 4 * MIB;
const QUOTE_TEMPLATE = 'a value that begins with {{ must be in quotes, such as "{{ input.id }}"';

/** YAML reads `*` as an alias and reserves the others. Schedules begin with them: `* * * * *`, `@daily`. */
const BEGINS_WITH_INDICATOR =
  /(?:^\s*- |: )\s*((?:\*\S*(?<![,\]}]) +[^\s#,\]}]|[@%`]).*?)\s*(?: #|, |[\]}]|$)/;

const quoteIndicator = (value: string) =>
  `a value that begins with ${value[0]} must be in quotes, such as "${shorten(value, 60)}"`;

function refuseSyntax(document: Document.Parsed, text: string): void {
  const error = document.errors[0] ?? document.warnings[0];
  if (!error) return;
  const [offset] = error.pos;
  const line = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1)[0] ?? '';
  const unquoted = BEGINS_WITH_INDICATOR.exec(line.slice(0, 1000))?.[1];
  let { message } = error;
  if (error.code === 'TAG_RESOLVE_FAILED') message = 'a value that begins with ! must be in quotes';
  else if (/^\s*(- |[^:]*: )\s*\{\{/.test(line)) message = QUOTE_TEMPLATE;
  else if (unquoted) message = quoteIndicator(unquoted);
  else if (line.includes('\u00A0')) message = 'this line holds a no-break space; use an ordinary one';
  else if (error.code === 'BLOCK_AS_IMPLICIT_KEY') message += '; a value that holds ": " must be in quotes';
  throw new YamlFault(message, offset);
}

function readScalar({ value, source, type, comment, range: [offset] }: Scalar.Parsed): Json {
  if (type === 'PLAIN' && comment?.startsWith('{{')) {
    throw new YamlFault('# begins a comment; a value that holds " #" must be in quotes', offset);
  }
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value !== 'number') throw new YamlFault('JSON has no value of this type', offset);
  // YAML would turn the postcode 01234 into 1234 and the address 0x1F into 31, and drop a phone number's +.
  if (/^(\+|-?(0[\dxo]|\.[in]))/i.test(source)) {
    throw new YamlFault(
      `${source} is not a JSON number; put it in quotes, or write it in plain digits`,
      offset,
    );
  }
  try {
    return parseNumber(source);
  } catch (error) {
    throw new YamlFault((error as Error).message, offset);
  }
}

/** Unlike the library's `toJS`, this keeps every digit and refuses what JSON would silently change. */
export function yamlToJson(document: Document.Parsed, text: string, envelope: number): Json {
  refuseSyntax(document, text);
  const anchors = new Map<string, { value: Json; size: number }>();
  let aliasedSize = 0;

  function readMap({ items, flow, range }: YAMLMap.Parsed, depth: number): JsonObject {
    const object: JsonObject = {};
    const merged: Json[] = [];
    for (const { key, value } of items) {
      if (!isScalar(key))
        throw new YamlFault(flow && isMap(key) ? QUOTE_TEMPLATE : 'a key must be text', range[0]);
      const name = key.source;
      const [offset] = key.range;
      if (flow && !value)
        throw new YamlFault(`"${name}" has no value; text with a comma must be in quotes`, offset);
      if (Object.hasOwn(object, name)) throw new YamlFault(`duplicate key "${name}"`, offset);
      if (name !== '<<' || key.type !== 'PLAIN') setKey(object, name, read(value, depth));
      else {
        merged.push(...[read(value, depth)].flat());
        if (!merged.every(isJsonObject)) throw new YamlFault('<< merges only objects', offset);
      }
    }
    for (const [name, value] of merged.flatMap((source) => Object.entries(source as JsonObject))) {
      if (!Object.hasOwn(object, name)) setKey(object, name, value);
    }
    return object;
  }

  function read(node: ParsedNode | null, depth: number): Json {
    if (!node) return null;
    const [start, end] = node.range;
    const levelsLeft = LIMITS.nesting + envelope - depth;
    if (isAlias(node)) {
      const anchor = anchors.get(node.source);
      if (!anchor)
        throw new YamlFault(`*${node.source} has no anchor before it; text with * goes in quotes`, start);
      if ((aliasedSize += anchor.size) > MAX_ALIASED_SIZE) {
        throw new YamlFault(`aliases expand past the limit of ${MAX_ALIASED_SIZE / MIB} MiB`, start);
      }
      if (nestsTooDeep(anchor.value, levelsLeft)) throw new YamlFault(`it ${TOO_DEEP}`, start);
      return anchor.value;
    }
    if (node.tag === '!') throw new YamlFault('a value that begins with ! must be in quotes', start);
    const before = aliasedSize;
    let value: Json;
    if (isScalar(node)) value = readScalar(node);
    else if (levelsLeft <= 0) throw new YamlFault(`it ${TOO_DEEP}`, start);
    else value = isMap(node) ? readMap(node, depth + 1) : node.items.map((item) => read(item, depth + 1));
    if (node.anchor) anchors.set(node.anchor, { value, size: 1 + end - start + aliasedSize - before });
    return value;
  }

  return read(document.contents, 0);
}
