import { explainFault } from './json-fault';
import { LIMITS } from './limits';
import { refusalAt } from './text-position';

/** JSON in memory. An integer that a double cannot hold exactly is a bigint. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** Converting digits costs more than linear time, so one number must not be able to stall the process. */
export const MAX_DIGITS = 100_000;
export const TOO_DEEP = `is nested deeper than the limit of ${LIMITS.nesting} levels`;

/** What `JSON.parse` would round or turn into Infinity. A match inside a string only costs time. */
const BEYOND_DOUBLE = /(?:^|[:,[\s])-?\d(?:\d{15}|[\d.]*[eE]\+?\d{3})/;

/** Reads a decimal numeral. Throws a RangeError for one that cannot be held. */
export function parseNumber(numeral: string): number | bigint {
  const number = Number(numeral);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
  if (numeral.length > MAX_DIGITS) throw new RangeError(`a number is past the limit of ${MAX_DIGITS} digits`);
  const integer = /^([+-]?\d+)(?:\.0*)?$/.exec(numeral)?.[1];
  if (integer) return BigInt(integer);
  if (!Number.isFinite(number)) throw new RangeError(`the number ${numeral.slice(0, 30)} is too large`);
  return number;
}

/** Node 20 can neither read nor write raw digits, so a bigint passes as a string under a mark that data cannot foresee. */
const newMark = () => `${Math.random()}${Math.random()}`.replaceAll('.', '#');

function endOfString(text: string, start: number): number {
  let at = start;
  while (++at < text.length && text[at] !== '"') if (text[at] === '\\') at++;
  return at;
}

/** `text` is valid JSON. Undefined when doubles hold all of its numbers. */
function parseWithBigInts(text: string): Json | undefined {
  const mark = newMark();
  const integers: bigint[] = [];
  const token = /"|-?\d[\d.eE+-]{4,}/g;
  let marked = '';
  let copied = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    if (found[0] === '"') {
      token.lastIndex = endOfString(text, found.index) + 1;
      continue;
    }
    let number: number | bigint;
    try {
      number = parseNumber(found[0]);
    } catch (error) {
      throw refusalAt(text, found.index, `Not valid JSON: ${(error as Error).message}`);
    }
    if (typeof number === 'number') continue;
    marked += `${text.slice(copied, found.index)}"${mark}${integers.push(number) - 1}"`;
    copied = token.lastIndex;
  }
  if (!integers.length) return undefined;
  const unmark = (_key: string, value: unknown) =>
    typeof value === 'string' && value.startsWith(mark) ? integers[Number(value.slice(mark.length))] : value;
  return JSON.parse(marked + text.slice(copied), unmark) as Json;
}

/** For text that Seawall wrote or has already checked. Of two equal keys the last wins. */
export function parseJson(text: string): Json {
  const value = JSON.parse(text) as Json;
  return BEYOND_DOUBLE.test(text) ? (parseWithBigInts(text) ?? value) : value;
}

interface UserJsonOptions {
  /** Levels of wrapping that do not count against the nesting limit: 1 for `{input: ...}`. */
  envelope?: number;
  /** For another service's answer, which its caller cannot correct. Otherwise a repeated key is refused. */
  lastKeyWins?: boolean;
}

/** For text from outside. Throws a 400 Problem that names the cause, the line and the column. */
export function parseUserJson(source: string, { envelope = 0, lastKeyWins }: UserJsonOptions = {}): Json {
  const text = source.replace(/^\uFEFF/, '');
  const keys = scanStructure(text, LIMITS.nesting + envelope);
  let value: Json;
  try {
    value = parseJson(text);
  } catch (error) {
    throw error instanceof SyntaxError ? explainFault(text, error.message) : error;
  }
  if (!lastKeyWins && countKeys(value) !== keys) throw explainFault(text, 'an object repeats a key');
  return value;
}

/** Counts the keys, and refuses deep nesting before any parser recurses into it. */
function scanStructure(text: string, maxDepth: number): number {
  let depth = 0;
  let keys = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if (character === ':') keys++;
    else if (character === ']' || character === '}') depth--;
    else if ((character === '[' || character === '{') && ++depth > maxDepth) {
      throw refusalAt(text, at, `The JSON ${TOO_DEEP}`);
    }
  }
  return keys;
}

function countKeys(value: Json): number {
  if (typeof value !== 'object' || value === null) return 0;
  const members = Array.isArray(value) ? value : Object.values(value);
  let keys = members === value ? 0 : members.length;
  for (const member of members) keys += countKeys(member);
  return keys;
}

/** NUL, lone surrogates and line breaks come out escaped, so a `text` column can hold the result. */
export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent);
  } catch {
    const mark = newMark();
    const markBigInt = (_key: string, member: unknown) =>
      typeof member === 'bigint' ? `${mark}${member}` : member;
    return JSON.stringify(value, markBigInt, indent).replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1');
  }
}

/** Equal for equal values, whatever the order of their keys. */
export function canonicalJson(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join()}]`;
  if (!isJsonObject(value)) return stringifyJson(value);
  const members = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${canonicalJson(item)}`);
  return `{${members.sort().join()}}`;
}

export function isJsonObject(value: Json | undefined): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Assignment that keeps `__proto__` an ordinary key, as `JSON.parse` does. */
export function setKey<Value>(object: Record<string, Value>, key: string, value: Value): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

/** Whether lists and objects go more than `levels` deep. */
export function nestsTooDeep(value: Json, levels: number = LIMITS.nesting): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((member) => nestsTooDeep(member, levels - 1));
}
