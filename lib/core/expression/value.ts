import { Optional } from '@marcbachmann/cel-js';
import {
  compareNumbers,
  Decimal,
  isNumeric,
  numberText,
  canonicalText,
  simplest,
  type Numeric,
} from '../decimal';
import { setKey, stringifyJson, withoutExponents, type Json } from '../json';
import { LIMITS } from '../limits';
import { addToResult, OverLimit, spend, spendOnText } from './cost';
import { formatDuration, formatTimestamp } from './nanoseconds';

/** Nanoseconds since 1970. */
export class Timestamp {
  constructor(readonly nanos: bigint) {}
}

export class Duration {
  constructor(readonly nanos: bigint) {}
}

/** A quotient that had to be rounded, or a number computed from one. Its last digits are not exact. */
export class Rounded extends Decimal {}

export type ValueMap = { [key: string]: Value };

/** JSON, and the CEL types that exist only while an expression runs. */
export interface Kinds {
  null: null;
  bool: boolean;
  number: Numeric;
  string: string;
  list: Value[];
  map: ValueMap;
  bytes: Uint8Array;
  timestamp: Timestamp;
  duration: Duration;
  optional: Optional<Value>;
}
export type Kind = keyof Kinds;
export type Value =
  | null
  | boolean
  | Numeric
  | string
  | Value[]
  | ValueMap
  | Uint8Array
  | Timestamp
  | Duration
  | Optional<Value>;

/** An error in a run's data. The offending value is kept out of the message, because it may be a secret. */
export class Fault extends Error {
  /** The top-level names that the failing part of the expression reads, where that was traced. */
  roots?: string[];
  /** A top-level name and the written-out fields below it, where the fault is that one of those is missing. */
  missing?: (string | number)[];

  constructor(
    message: string,
    readonly culprit?: string | Numeric,
  ) {
    super(message);
  }
}

export function kindOf(value: Value): Kind {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value !== 'object') return 'number';
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'list';
  if (Object.getPrototypeOf(value) === Object.prototype) return 'map';
  if (value instanceof Decimal) return 'number';
  if (value instanceof Timestamp) return 'timestamp';
  if (value instanceof Duration) return 'duration';
  if (value instanceof Uint8Array) return 'bytes';
  return value instanceof Optional ? 'optional' : 'map';
}

export function is<Wanted extends Kind>(value: Value, kind: Wanted): value is Kinds[Wanted] {
  return kindOf(value) === kind;
}

/** What an optional holds, or null if it is empty. Any other value as it is. */
export function unwrap(value: Value): Value {
  return value instanceof Optional ? value.orValue(null) : value;
}

export function keysOf(map: ValueMap): string[] {
  const keys = Object.keys(map);
  // V8 sorts the keys of a large object each time that they are listed.
  spend(keys.length * 4);
  return keys;
}

/** Charges for reading the digits of a number that is not a double. */
export function charged(number: Numeric): Numeric {
  if (typeof number === 'bigint') spend(number.toString(16).length);
  else if (typeof number === 'object') spend(4 + String(number).length / 4);
  return number;
}

/** A list's element or a map's own field. */
export function member(holder: Value, key: Value): Value | undefined {
  if (Array.isArray(holder)) {
    const index = key instanceof Decimal ? simplest(charged(key)) : key;
    return typeof index === 'number' ? holder[index] : undefined;
  }
  if (!is(holder, 'map')) return undefined;
  const name = keyText(key);
  return Object.hasOwn(holder, name) ? holder[name] : undefined;
}

export function keyText(key: Value): string {
  if (typeof key === 'string') return key;
  if (isNumeric(key)) return canonicalText(charged(key));
  if (typeof key === 'object') throw new Fault(`a key cannot be of type ${kindOf(key)}`);
  return String(key);
}

export function equal(left: Value, right: Value | undefined): boolean {
  spend(1);
  if (typeof left === 'string') spendOnText(left.length);
  if (left === right) return true;
  if (right === undefined) return false;
  if (left instanceof Optional || right instanceof Optional) return equal(unwrap(left), unwrap(right));
  if (kindOf(left) !== kindOf(right)) return false;
  if (is(left, 'number')) return compareNumbers(charged(left), charged(right as Numeric)) === 0;
  if (is(left, 'list')) {
    const others = right as Value[];
    return left.length === others.length && left.every((item, index) => equal(item, others[index]));
  }
  if (is(left, 'map')) {
    const keys = keysOf(left);
    return (
      keys.length === keysOf(right as ValueMap).length &&
      keys.every((key) => equal(left[key] as Value, member(right, key)))
    );
  }
  return typeof left === 'object' && equal(toJson(left), toJson(right));
}

/** Data at the nesting limit may be wrapped again, but a chain of steps cannot deepen it without end. */
const MAX_DEPTH = 2 * LIMITS.nesting;

function sizeOfScalar(value: Value): number {
  if (typeof value === 'string') return value.length + 2;
  if (typeof value === 'bigint') return value.toString(16).length;
  // Counted as text would hold it, where 1e300 is 301 characters.
  if (value instanceof Decimal) return numberText(value).length;
  return typeof value === 'number' && value ? Math.max(2, Math.abs(Math.log10(Math.abs(value)))) : 2;
}

/** Counts the value against the size limit. What is JSON already is returned as it is, without a copy. */
export function toJson(value: Value, depth = 0): Json {
  addToResult(sizeOfScalar(value));
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Decimal) return value instanceof Rounded ? Number(value) : value;
  if (depth > MAX_DEPTH) throw new OverLimit(`its result is past the nesting limit of ${MAX_DEPTH} levels`);
  if (is(value, 'list')) {
    let list = value;
    value.forEach((item, index) => {
      const json = toJson(item, depth + 1);
      if (json !== item) (list = list === value ? [...value] : list)[index] = json;
    });
    return list as Json;
  }
  if (is(value, 'map')) {
    let map = value;
    for (const key of Object.keys(value)) {
      addToResult(key.length + 3);
      const json = toJson(value[key] as Value, depth + 1);
      if (json !== value[key]) setKey((map = map === value ? { ...value } : map), key, json);
    }
    return map as Json;
  }
  if (is(value, 'timestamp')) return toJson(formatTimestamp(value.nanos));
  if (is(value, 'duration')) return toJson(formatDuration(value.nanos));
  if (is(value, 'bytes')) return toJson(encodeBase64(value));
  return toJson(unwrap(value), depth + 1);
}

export function encodeBase64(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString('base64');
}

/** How a value reads inside a string: numbers keep their digits but have no exponent, and lists and objects become JSON. */
export function toText(value: Json): string {
  return typeof value === 'string' ? value : withoutExponents(stringifyJson(value));
}
