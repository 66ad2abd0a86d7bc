import { isJsonObject, type Json, type JsonObject } from '../json';
import { hiddenValuesOf } from './credentials';
import { fieldsInText, textInBytes } from './fields-in-text';
import type { HiddenValue } from './value-finder';

const SEGMENT = /\.([^.[\]\s{}]+)|\[(\d+|\*)\]|\['([^']+)'\]|\["([^"]+)"\]/g;
const ROOT = /^(?:body|headers|query|form|multipart)/;

/** `body.accounts[0].iban` as its segments. Undefined if it is not a path into a request or an answer. */
export function parseSensitivePath(path: string): string[] | undefined {
  const root = ROOT.exec(path)?.[0];
  const rest = path.slice(root?.length);
  if (!root || rest.replace(SEGMENT, '') !== '') return undefined;
  const segments = [...rest.matchAll(SEGMENT)].map((match) => match.slice(1).find(Boolean)!);
  return [root, ...(root === 'headers' ? segments.map((name) => name.toLowerCase()) : segments)];
}

const membersOf = (value: Json): Json[] | undefined =>
  Array.isArray(value) ? value : isJsonObject(value) ? Object.values(value) : undefined;

const leavesOf = (value: Json): Json[] => membersOf(value)?.flatMap(leavesOf) ?? [value];

/** A list is looked through unless the path gives an index. In text, the path's last name is looked for. */
function follow(value: Json, path: string[]): Json[] {
  const [segment, ...rest] = path;
  if (segment === undefined) return leavesOf(value);
  if (typeof value === 'string') {
    return fieldsInText(value, (name) => name === path.at(-1)).map(([, text]) => text);
  }
  if (segment === '*') return membersOf(value)?.flatMap((member) => follow(member, rest)) ?? [];
  if (Array.isArray(value)) {
    if (/^\d+$/.test(segment)) return follow(value[Number(segment)] ?? null, rest);
    return value.flatMap((item) => follow(item, path));
  }
  if (!isJsonObject(value)) return [];
  if (Object.hasOwn(value, segment)) return follow(value[segment]!, rest);
  return typeof value.base64 === 'string' ? follow(textInBytes(value.base64), path) : [];
}

/** The values at `paths` in a request or an answer, whose header names are in lower case. */
export function sensitiveValuesIn(message: JsonObject, paths: string[][]): HiddenValue[] {
  return paths.flatMap((path) => {
    const name = path.findLast((segment) => !/^(?:\d+|\*)$/.test(segment))!;
    return follow(message, path).flatMap((value) => hiddenValuesOf(name, value));
  });
}
