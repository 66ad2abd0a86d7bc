import { Ajv, type AnySchema, type ErrorObject, type FuncKeywordDefinition, type Options } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { RE2JS } from 're2js';
import { remainder } from './expression/arithmetic';
import type { Compiler } from './expression/compiler';
import { resetMeter } from './expression/cost';
import type { Numeric } from './expression/value';
import { canonicalJson, isJsonObject, stringifyJson, type Json, type JsonObject } from './json';
import { formatPath, type Issue } from './problem';

const MAX_ISSUES = 20;
const FORMAT_EXAMPLES: Record<string, string> = { date: '2027-01-31', 'date-time': '2027-01-31T02:00:00Z' };

/** Ajv knows no bigint, so it checks a copy with doubles. The keywords below find the digits again here. */
const originals = new WeakMap<object, Json>();

function withDoubles(value: Json): Json {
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
const EXACT_KEYWORDS = [
  numeric('minimum', 'must be at least #', (data, rule) => data >= rule),
  numeric('maximum', 'must be at most #', (data, rule) => data <= rule),
  numeric('exclusiveMinimum', 'must be more than #', (data, rule) => data > rule),
  numeric('exclusiveMaximum', 'must be less than #', (data, rule) => data < rule),
  numeric('multipleOf', 'must be a multiple of #', (data, rule) => {
    resetMeter();
    return remainder(data, rule) === 0;
  }),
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

function linearPattern(pattern: string) {
  try {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern));
    // Ajv tells patterns apart by their text.
    return { test: (text: string) => compiled.test(text), toString: () => pattern };
  } catch {
    throw new Error(
      `the pattern ${pattern} is not valid RE2 syntax, which has no lookahead or backreference`,
    );
  }
}

const OPTIONS: Options = {
  allErrors: true,
  ownProperties: true,
  strictTypes: false,
  strictTuples: false,
  allowMatchingProperties: true,
  logger: false,
  // Compiling the meta-schema is most of an instance's cost, so one for each draft does that check.
  meta: false,
  validateSchema: false,
  code: { regExp: Object.assign(linearPattern, { code: 'linearPattern' }) },
};
const metaCheckers = new Map<unknown, Ajv>();

function issuesOf(errors: ErrorObject[] | null | undefined): { path: PropertyKey[]; message: string }[] {
  return (errors ?? [])
    .slice(0, MAX_ISSUES)
    .map(({ instancePath, keyword, params, message = 'is not valid' }) => {
      const path = instancePath
        .split('/')
        .slice(1)
        .map((part) =>
          /^\d{1,9}$/.test(part) ? Number(part) : part.replaceAll('~1', '/').replaceAll('~0', '~'),
        );
      if (keyword === 'required')
        return { path: [...path, String(params.missingProperty)], message: 'is required' };
      if (Array.isArray(params.allowedValues))
        return { path, message: `must be one of ${params.allowedValues.join(', ')}` };
      const example = FORMAT_EXAMPLES[String(params.format)];
      if (example) return { path, message: `must be written like ${example}` };
      const extra: unknown = params.additionalProperty ?? params.unevaluatedProperty;
      return typeof extra === 'string'
        ? { path: [...path, extra], message: 'is not allowed' }
        : { path, message };
    });
}

function compileValidator(schema: Json, place: Compiler) {
  const draft = isJsonObject(schema) && typeof schema.$schema === 'string' ? schema.$schema : '';
  const Draft = draft.includes('draft-07') ? Ajv : Ajv2020;
  const copy = withDoubles(schema) as AnySchema;
  const metaChecker = metaCheckers.get(Draft) ?? new Draft({ logger: false });
  metaCheckers.set(Draft, metaChecker);
  if (isJsonObject(schema) && schema.$async) throw new Error('$async is not supported');
  if (metaChecker.validateSchema(copy) !== true) {
    for (const { path, message } of issuesOf(metaChecker.errors).slice(0, 1))
      place.at(...path).refuse(message);
    return undefined;
  }
  const ajv = new Draft(OPTIONS).addKeyword('example');
  // The pattern that ajv-formats has for `url` backtracks.
  addFormats(ajv, { keywords: false }).addFormat('url', (text) => URL.canParse(text));
  for (const exact of EXACT_KEYWORDS) ajv.removeKeyword(exact.keyword as string).addKeyword(exact);
  return ajv.compile(copy);
}

/** JSON Schema 2020-12, or draft-07 where `$schema` says so. A bad schema is refused at `place`. */
export function compileSchema(schema: Json, place: Compiler): (value: Json) => Issue[] {
  let validate: ReturnType<typeof compileValidator>;
  try {
    validate = compileValidator(schema, place);
    // A schema that refers to itself without descending overflows the stack on any value.
    void validate?.(null);
  } catch (error) {
    place.refuse(`is not a usable JSON Schema: ${(error as Error).message.replace('strict mode: ', '')}`);
  }
  return (value) => {
    const holder = withDoubles([value]) as Json[];
    const root = {
      instancePath: '',
      parentData: holder,
      parentDataProperty: 0,
      rootData: holder,
      dynamicAnchors: {},
    };
    if (!validate || validate(holder[0], root) === true) return [];
    return issuesOf(validate.errors).map(({ path, message }) => ({ path: formatPath(path), message }));
  };
}
