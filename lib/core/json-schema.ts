import { Ajv, type AnySchema, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { RE2JS } from 're2js';
import { EXACT_KEYWORDS, withDoubles } from './exact-keywords';
import type { Compiler } from './expression/compiler';
import { OverLimit, resetMeter, spend } from './expression/cost';
import { compilePattern } from './expression/pattern';
import { Fault } from './expression/value';
import { isJsonObject, stringifyJson, type Json } from './json';
import { formatPath, type Issue } from './problem';
import { ajvMessage } from './validation/messages';

const MAX_SCHEMA_LENGTH = 256 * 1024;
/** Listing every fault can take quadratic time, so of a larger value only the first is named. */
const MAX_LENGTH_FOR_ALL_ISSUES = 16 * 1024;
const MAX_ISSUES = 20;

function linearPattern(pattern: string) {
  // Ajv tells patterns apart by their text.
  return { test: compilePattern(RE2JS.translateRegExp(pattern)), toString: () => pattern };
}

/** References that branch can take exponential time, so each one that is followed is charged for. */
function withMeters(schema: Json): Json {
  if (Array.isArray(schema)) return schema.map(withMeters);
  if (!isJsonObject(schema)) return schema;
  const copy = Object.fromEntries(Object.entries(schema).map(([key, part]) => [key, withMeters(part)]));
  return typeof (schema.$ref ?? schema.$dynamicRef) === 'string' ? { ...copy, $meter: true } : copy;
}

const OPTIONS: Options = {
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
  return (errors ?? []).slice(0, MAX_ISSUES).map((error) => {
    const path = error.instancePath
      .split('/')
      .slice(1)
      .map((part) =>
        /^\d{1,9}$/.test(part) ? Number(part) : part.replaceAll('~1', '/').replaceAll('~0', '~'),
      );
    // Ajv blames the object for a member that is missing or not allowed.
    const { missingProperty, additionalProperty, unevaluatedProperty } = error.params;
    const member: unknown = missingProperty ?? additionalProperty ?? unevaluatedProperty;
    return { path: typeof member === 'string' ? [...path, member] : path, message: ajvMessage(error) };
  });
}

function draftOf(schema: Json) {
  const isDraft7 =
    isJsonObject(schema) && typeof schema.$schema === 'string' && schema.$schema.includes('draft-07');
  return isDraft7 ? Ajv : Ajv2020;
}

function faultOf(schema: Json): ReturnType<typeof issuesOf>[number] | undefined {
  if (stringifyJson(schema).length > MAX_SCHEMA_LENGTH) {
    return { path: [], message: `is past the limit of ${MAX_SCHEMA_LENGTH / 1024} KiB` };
  }
  if (isJsonObject(schema) && schema.$async) return { path: [], message: '$async is not supported' };
  const Draft = draftOf(schema);
  const checker = metaCheckers.get(Draft) ?? new Draft({ logger: false });
  metaCheckers.set(Draft, checker);
  return checker.validateSchema(withDoubles(schema) as AnySchema) === true
    ? undefined
    : issuesOf(checker.errors)[0];
}

function compileValidator(schema: Json, allErrors: boolean): ValidateFunction {
  const ajv = new (draftOf(schema))({ ...OPTIONS, allErrors }).addKeyword('example').addKeyword({
    keyword: '$meter',
    before: '$ref',
    validate() {
      spend(10);
      return true;
    },
  });
  // The pattern that ajv-formats has for `url` backtracks.
  addFormats(ajv, { keywords: false }).addFormat('url', (text) => URL.canParse(text));
  for (const exact of EXACT_KEYWORDS) ajv.removeKeyword(exact.keyword as string).addKeyword(exact);
  resetMeter();
  return ajv.compile(withDoubles(withMeters(schema)) as AnySchema);
}

function issuesBy(validate: ValidateFunction, value: Json): Issue[] {
  const holder = withDoubles([value]) as Json[];
  const root = {
    instancePath: '',
    parentData: holder,
    parentDataProperty: 0,
    rootData: holder,
    dynamicAnchors: {},
  };
  resetMeter();
  if (validate(holder[0], root)) return [];
  return issuesOf(validate.errors).map(({ path, message }) => ({ path: formatPath(path), message }));
}

/** JSON Schema 2020-12, or draft-07 where `$schema` says so. A bad schema is refused at `place`. */
export function compileSchema(schema: Json, place: Compiler): (value: Json) => Issue[] {
  let quick: ValidateFunction | undefined;
  let thorough: ValidateFunction | undefined;
  try {
    const fault = faultOf(schema);
    if (fault) place.at(...fault.path).refuse(fault.message);
    // A schema that refers to itself without descending overflows the stack.
    else issuesBy((quick = compileValidator(schema, false)), null);
  } catch (error) {
    const culprit = error instanceof Fault && error.culprit ? `: ${String(error.culprit)}` : '';
    // Ajv says "ignored" of an unknown format even as it refuses one.
    const cause = (error as Error).message.replace(/strict mode: | ignored(?= in schema)/, '');
    place.refuse(`is not a usable JSON Schema: ${cause}${culprit}`);
    quick = undefined;
  }
  return (value) => {
    let issues: Issue[] = [];
    try {
      if (quick) issues = issuesBy(quick, value);
      if (!issues.length || stringifyJson(value).length > MAX_LENGTH_FOR_ALL_ISSUES) return issues;
      return issuesBy((thorough ??= compileValidator(schema, true)), value);
    } catch (error) {
      if (!(error instanceof OverLimit || error instanceof RangeError)) throw error;
      return issues.length
        ? issues
        : [{ path: '', message: `could not be checked against the schema: ${error.message}` }];
    }
  };
}
