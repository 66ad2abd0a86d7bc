/**
 * The words for every refused value, whether zod checked it (requests, definitions, settings) or Ajv did (users' JSON
 * Schemas). Each message follows the name of its field: "limit: must be at most 1,000".
 */
import type { ErrorObject } from 'ajv';
import type { z } from 'zod';
import { listOfChoices, plural } from '../words';

/** By zod's name for a type, or JSON Schema's. */
const TYPES: Record<string, string> = {
  array: 'a list',
  tuple: 'a list',
  boolean: 'true or false',
  int: 'a whole number',
  integer: 'a whole number',
  null: 'null',
  number: 'a number',
  object: 'an object',
  record: 'an object',
  string: 'text',
};

const FORMATS: Record<string, string> = {
  date: 'must be written like 2027-01-31',
  'date-time': 'must be written like 2027-01-31T02:00:00Z',
  datetime: 'must be written like 2027-01-31T02:00:00Z',
  time: 'must be written like 02:00:00Z',
  duration: 'must be written like P1DT12H',
  email: 'must be an email address',
  hostname: 'must be a host name',
  ipv4: 'must be an IPv4 address',
  ipv6: 'must be an IPv6 address',
  uri: 'must be a URL',
  url: 'must be a URL',
  uuid: 'must be a UUID',
};

const REQUIRED = 'is required';
const NOT_VALID = 'is not valid';

const mustBe = (choices: unknown[]) => `must be ${listOfChoices(choices.map(String))}`;
const mustHaveType = (types: string[]) => mustBe(types.map((type) => TYPES[type] ?? `a ${type}`));
const mustHaveFormat = (format: string) => FORMATS[format] ?? `must be in the format "${format}"`;
const mustMatch = (pattern: unknown) => `must match the pattern ${String(pattern)}`;

function mustHave(bound: 'at least' | 'at most' | 'exactly', count: number, unit: string): string {
  return bound === 'at least' && count === 1
    ? 'must not be empty'
    : `must have ${bound} ${plural(count, unit)}`;
}

type OutOfRange = z.core.$ZodRawIssue<z.core.$ZodIssueTooBig | z.core.$ZodIssueTooSmall>;

function mustBeInRange(issue: OutOfRange): string {
  const [limit, inclusive, exclusive] =
    issue.code === 'too_big'
      ? ([issue.maximum, 'at most', 'less than'] as const)
      : ([issue.minimum, 'at least', 'more than'] as const);
  const unit = { string: 'character', array: 'item' }[issue.origin as string];
  if (unit) return mustHave(issue.exact ? 'exactly' : inclusive, Number(limit), unit);
  const number = limit.toLocaleString('en-US', { maximumFractionDigits: 20 });
  return `must be ${issue.inclusive ? inclusive : exclusive} ${number}`;
}

/** A message that a shape gives for itself wins over this. */
export function zodMessage(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return REQUIRED;
  switch (issue.code) {
    case 'invalid_type': {
      const needsQuotes = issue.expected === 'string' && typeof issue.input !== 'object';
      return `${mustHaveType([issue.expected])}${needsQuotes ? '; put it in quotes' : ''}`;
    }
    case 'invalid_value':
      return mustBe(issue.values);
    case 'too_big':
    case 'too_small':
      return mustBeInRange(issue);
    case 'invalid_format':
      return issue.format === 'regex' ? mustMatch(issue.pattern) : mustHaveFormat(issue.format);
    case 'not_multiple_of':
      return `must be a multiple of ${issue.divisor}`;
    case 'unrecognized_keys': {
      const known = Object.keys((issue.inst as z.ZodObject).shape);
      return `is not a known field${known.length ? `; use ${listOfChoices(known)}` : ''}`;
    }
    case 'invalid_key':
    case 'invalid_element':
      return issue.issues[0]?.message ?? NOT_VALID;
    case 'invalid_union':
      return Array.isArray(issue.options) ? mustBe(issue.options) : 'has none of the forms that are allowed';
    case 'custom':
      return NOT_VALID;
  }
}

const AJV_MESSAGES: Record<string, (params: ErrorObject['params']) => string> = {
  required: () => REQUIRED,
  dependentRequired: ({ property }) => `is required with ${property}`,
  dependencies: ({ property }) => `is required with ${property}`,
  type: ({ type }) => mustHaveType([type as string | string[]].flat()),
  format: ({ format }) => mustHaveFormat(String(format)),
  pattern: ({ pattern }) => mustMatch(pattern),
  minLength: ({ limit }) => mustHave('at least', Number(limit), 'character'),
  maxLength: ({ limit }) => mustHave('at most', Number(limit), 'character'),
  minItems: ({ limit }) => mustHave('at least', Number(limit), 'item'),
  maxItems: ({ limit }) => mustHave('at most', Number(limit), 'item'),
  items: ({ limit }) => mustHave('at most', Number(limit), 'item'),
  additionalItems: ({ limit }) => mustHave('at most', Number(limit), 'item'),
  unevaluatedItems: ({ limit }) => mustHave('at most', Number(limit), 'item'),
  minProperties: ({ limit }) => mustHave('at least', Number(limit), 'field'),
  maxProperties: ({ limit }) => mustHave('at most', Number(limit), 'field'),
  contains: ({ minContains, maxContains }) =>
    `must have ${maxContains === undefined ? 'at least' : `${minContains} to`} ${plural(Number(maxContains ?? minContains), 'item')} of the form that is asked for`,
  propertyNames: ({ propertyName }) => `must not have a field named "${propertyName}"`,
  additionalProperties: () => 'is not allowed',
  unevaluatedProperties: () => 'is not allowed',
  'false schema': () => 'is not allowed',
  not: () => 'has a form that is not allowed',
  anyOf: () => 'has none of the forms that are allowed',
  oneOf: () => 'must have exactly one of the forms that are allowed',
  if: () => 'must follow the rules that apply to its other values',
};

/** A keyword that is not in the table has plain words already, such as those of `exact-keywords.ts`. */
export function ajvMessage({ keyword, params, message = NOT_VALID }: ErrorObject): string {
  if (Array.isArray(params.allowedValues)) return `must be one of ${params.allowedValues.join(', ')}`;
  return AJV_MESSAGES[keyword]?.(params) ?? message;
}
