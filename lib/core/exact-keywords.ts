import type { FuncKeywordDefinition } from 'ajv';
import { compareNumbers, isNumeric, isWhole, type Numeric } from './decimal';
import { remainder } from './expression/arithmetic';
import { canonicalJson, isContainer, stringifyJson, type Json, type JsonObject } from './json';

/** Ajv knows only doubles, so it checks a copy made of them. The keywords below find the digits again here. */
const originals = new WeakMap<object, Json>();

/** The double is an integer only if the number is, since Ajv judges `type: integer` by it. */
function nearbyDouble(number: Numeric): number {
  const double = Math.max(-Number.MAX_VALUE, Math.min(Number.MAX_VALUE, Number(number)));
  return Number.isInteger(double) && !isWhole(number) ? compareNumbers(number, 0) / 2 : double;
}

export function withDoubles(value: Json): Json {
  if (!holdsExactNumber(value)) return value;
  if (isNumeric(value)) return nearbyDouble(value);
  const copy = Array.isArray(value)
    ? value.map(withDoubles)
    : Object.fromEntries(Object.entries(value as JsonObject).map(([key, item]) => [key, withDoubles(item)]));
  originals.set(copy, value);
  return copy;
}

function holdsExactNumber(value: Json): boolean {
  if (isContainer(value)) return Object.values(value).some(holdsExactNumber);
  return typeof value !== 'number' && isNumeric(value);
}

function exactly(value: Json, holder: object, key: string | number): Json {
  if (isContainer(value)) return originals.get(value) ?? value;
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
  const allowed = new Set(values.map((value) => canonicalJson(value)));
  return (data) => allowed.has(canonicalJson(data));
}

/** Ajv's own keywords would round long numbers, deny that 19.99 is a multiple of 0.01, or take quadratic time. */
export const EXACT_KEYWORDS = [
  numeric('minimum', 'must be at least #', (data, rule) => compareNumbers(data, rule) >= 0),
  numeric('maximum', 'must be at most #', (data, rule) => compareNumbers(data, rule) <= 0),
  numeric('exclusiveMinimum', 'must be more than #', (data, rule) => compareNumbers(data, rule) > 0),
  numeric('exclusiveMaximum', 'must be less than #', (data, rule) => compareNumbers(data, rule) < 0),
  numeric('multipleOf', 'must be a multiple of #', (data, rule) => remainder(data, rule) === 0),
  keyword('const', undefined, 'must be #', (rule) => oneOf([rule])),
  keyword('enum', undefined, 'must be one of #', oneOf),
  keyword(
    'uniqueItems',
    'array',
    'must not repeat an item',
    (unique: boolean) => (items: Json[]) =>
      !unique || new Set(items.map((item) => canonicalJson(item))).size === items.length,
  ),
];
