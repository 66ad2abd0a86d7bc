import { canonicalText, Decimal, isNumeric, parseNumber, withoutExponent, type Numeric } from './decimal';
import { explainFault } from './json-fault';
import { LIMITS } from './limits';
import { refusalAt } from './text-position';

/** JSON in memory. A `Decimal` is an object to `typeof`, so code that walks a value asks `isContainer`. */
export type Json = null | boolean | Numeric | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export const TOO_DEEP = `is nested deeper than the limit of ${LIMITS.nesting} levels`;

/**
 * Every number that a double may write differently: one of 16 characters or more, with an exponent, with a
 * fraction that ends in zero, below 0.000001, or -0. A match inside a string only costs time.
 */
const SUSPECT_NUMBER =
  /(?:^|[:,[\s])(-?\d(?:[\d.]{15,}|[\d.]*[eE][+-]?\d+|\d*\.\d*0|\.0{6}\d+)|-0)(?=\s*(?:[,\]}]|$))/g;

/** A double that `JSON.parse` reads, and `JSON.stringify` writes, without changing a character. */
function isPlainDouble(numeral: string): boolean {
  const double = Number(numeral);
  return Math.abs(double) <= Number.MAX_SAFE_INTEGER && String(double) === numeral;
}

function holdsOnlyPlainDoubles(text: string): boolean {
  SUSPECT_NUMBER.lastIndex = 0;
  for (let found = SUSPECT_NUMBER.exec(text); found; found = SUSPECT_NUMBER.exec(text)) {
    if (!isPlainDouble(found[1]!)) return false;
  }
  return true;
}

/** Where the string that opens at `start` closes. */
export function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** `text` is valid JSON. What looks like a number inside a string is left alone. */
function replaceNumerals(text: string, replace: (numeral: string, offset: number) => string): string {
  const token = /"|-?\d[\d.eE+-]*/g;
  let result = '';
  let copied = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    if (found[0] === '"') {
      token.lastIndex = endOfString(text, found.index) + 1;
      continue;
    }
    const replacement = replace(found[0], found.index);
    if (replacement === found[0]) continue;
    result += text.slice(copied, found.index) + replacement;
    copied = token.lastIndex;
  }
  return result + text.slice(copied);
}

/**
 * Node 20's parser does not show a number's digits. So each number that is not a plain double is set aside, and
 * the parser reads `1e20`, `2e20` and so on in its place. No plain double is that large.
 */
function parseExactly(text: string): Json | undefined {
  const setAside: Numeric[] = [];
  const placeholders = new Map<string, string>();
  const withPlaceholders = replaceNumerals(text, (numeral, offset) => {
    if (isPlainDouble(numeral)) return numeral;
    try {
      if (!placeholders.has(numeral)) placeholders.set(numeral, `${setAside.push(parseNumber(numeral))}e20`);
    } catch (error) {
      throw refusalAt(text, offset, `Not valid JSON: ${(error as Error).message}`);
    }
    return placeholders.get(numeral)!;
  });
  function putBack(value: Json): Json {
    if (typeof value === 'number') return value < 1e20 ? value : setAside[Math.round(value / 1e20) - 1]!;
    if (Array.isArray(value)) return value.map(putBack);
    if (isJsonObject(value)) for (const key of Object.keys(value)) setKey(value, key, putBack(value[key]!));
    return value;
  }
  return setAside.length ? putBack(JSON.parse(withPlaceholders) as Json) : undefined;
}

/** For text that Seawall wrote or has already checked. Of two equal keys the last wins. */
export function parseJson(text: string): Json {
  const value = JSON.parse(text) as Json;
  return holdsOnlyPlainDoubles(text) ? value : (parseExactly(text) ?? value);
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
  if (!isContainer(value)) return 0;
  const members = Array.isArray(value) ? value : Object.values(value);
  let keys = members === value ? 0 : members.length;
  for (const member of members) keys += countKeys(member);
  return keys;
}

/** Node 20 cannot write raw digits, so they pass through as strings that begin with this random mark. */
let mark: string | undefined;

function marked(numeral: string): string {
  mark ??= `${Math.random().toString(36)}${Math.random().toString(36)}#`.replaceAll('.', '');
  return mark + numeral;
}

function stringifyMarked(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent);
  } catch {
    const markBigInt = (_key: string, member: unknown) =>
      typeof member === 'bigint' ? marked(String(member)) : member;
    return JSON.stringify(value, markBigInt, indent);
  }
}

/** NUL, lone surrogates and line breaks come out escaped, so a `text` column can hold the result. */
export function stringifyJson(value: unknown, indent?: number): string {
  Decimal.standIn = marked;
  try {
    const text = stringifyMarked(value, indent);
    if (mark === undefined) return text;
    // Each piece after the first begins with a numeral and its closing quote.
    return text
      .split(`"${mark}`)
      .map((piece, index) => (index ? piece.replace('"', '') : piece))
      .join('');
  } finally {
    Decimal.standIn = mark = undefined;
  }
}

/** The same JSON text with every number written out in full. */
export function withoutExponents(text: string): string {
  return /\de/i.test(text) ? replaceNumerals(text, withoutExponent) : text;
}

/** Equal for equal values, whatever the order of their keys and however their numbers are written. */
export function canonicalJson(value: Json, writeNumber = canonicalText): string {
  if (Array.isArray(value)) return `[${value.map((item) => canonicalJson(item, writeNumber)).join()}]`;
  if (isNumeric(value)) return writeNumber(value);
  if (!isJsonObject(value)) return JSON.stringify(value);
  const members = Object.entries(value).map(
    ([key, item]) => `${JSON.stringify(key)}:${canonicalJson(item, writeNumber)}`,
  );
  return `{${members.sort().join()}}`;
}

/** A list or an object. */
export function isContainer(value: Json | undefined): value is Json[] | JsonObject {
  return typeof value === 'object' && value !== null && !(value instanceof Decimal);
}

export function isJsonObject(value: Json | undefined): value is JsonObject {
  return isContainer(value) && !Array.isArray(value);
}

/** Assignment that keeps `__proto__` an ordinary key, as `JSON.parse` does. */
export function setKey<Value>(object: Record<string, Value>, key: string, value: Value): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

/** Whether lists and objects go more than `levels` deep. */
export function nestsTooDeep(value: Json, levels: number = LIMITS.nesting): boolean {
  if (!isContainer(value)) return false;
  return levels === 0 || Object.values(value).some((member) => nestsTooDeep(member, levels - 1));
}

/** An object's own field. Undefined if it has none of that name, or is no object. */
export const memberOf = (value: Json | undefined, key: string) =>
  isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
