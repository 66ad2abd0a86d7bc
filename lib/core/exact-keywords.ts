import type { FuncKeywordDefinition } from 'ajv';
import { remainder } from './expression/arithmetic';
import type { Numeric } from './expression/value';
import { canonicalJson, stringifyJson, type Json, type JsonObject } from './json';

/** Ajv knows no bigint, so it checks a copy with doubles. The keywords below find the digits again here. */
const originals = new WeakMap<object, Json>();

export function withDoubles(value: Json): Json {
  if (typeof value === 'bigint')
    return Math.max(-Number.MAX_VALUE, Math.min(Number.MAX_VALUE, Number(value)));
  if (!holdsBigInt(value)) return value;
  const copy = Array.isArray(value)
    ? value.map(withDoubles)
    : Object.fromEntries(Object.entries(value as JsonObject).map(([key, item]) => [key, withDoubles(item)]));
  originals.set(copy, value);
  return copy;
}

function holdsBigInt(value: Json): boolean {
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint';
  return Object.values(value).some(holdsBigInt);
}

function exactly(value: Json, holder: object, key: string | number): Json {
  if (typeof value === 'object' && value !== null) return originals.get(value) ?? value;
  const original = typeof value === 'number' && (originals.get(holder) as JsonObject | undefined);
  return original ? (original[key] as Json) : value;
}

function keyword<Rule extends Json, Data extends Json>(
  name: string,
  type: FuncKeywordDefinition['type'],
  demand: string,
  prepare: (rule: Rule) => (data: Data) => boolean,
): FuncKeywordDefinition {
  return {
    keyword: name,
    type,
    errors: false,
    error: {
      message: ({ schema, parentSchema = {} }) =>
        demand.replace('#', () => stringifyJson(exactly(schema as Json, parentSchema, name)).slice(0, 200)),
    },
    compile(rule: Json, schema) {
      const test = prepare(exactly(rule, schema, name) as Rule);
      return (data: Json, where) =>
        test((where ? exactly(data, where.parentData, where.parentDataProperty) : data) as Data);
    },
  };
}

const numeric = (name: string, demand: string, test: (data: Numeric, rule: Numeric) => boolean) =>
  keyword(name, 'number', demand, (rule: Numeric) => (data: Numeric) => test(data, rule));

function oneOf(values: Json[]): (data: Json) => boolean {
  const allowed = new Set(values.map(canonicalJson));
  return (data) => allowed.has(canonicalJson(data));
}

/** Ajv's own would round large integers, deny that 19.99 is a multiple of 0.01, or take quadratic time. */
export const EXACT_KEYWORDS = [
  numeric('minimum', 'must be at least #', (data, rule) => data >= rule),
  numeric('maximum', 'must be at most #', (data, rule) => data <= rule),
  numeric('exclusiveMinimum', 'must be more than #', (data, rule) => data > rule),
  numeric('exclusiveMaximum', 'must be less than #', (data, rule) => data < rule),
  numeric('multipleOf', 'must be a multiple of #', (data, rule) => remainder(data, rule) === 0),
  keyword('const', undefined, 'must be #', (rule) => oneOf([rule])),
  keyword('enum', undefined, 'must be one of #', oneOf),
  keyword(
    'uniqueItems',
    'array',
    'must not repeat an item',
    (unique: boolean) => (items: Json[]) =>
      !unique || new Set(items.map(canonicalJson)).size === items.length,
  ),
];
