import { expect, test } from 'vitest';
import { createCompiler } from './expression/create-compiler';
import { compileSchema } from './json-schema';

function check(schema, value) {
  const issues = [];
  const found = compileSchema(schema, createCompiler({ issues }).at('schema'))(value);
  return [...issues, ...found].map(({ path, message }) => `${path}: ${message}`);
}

const BIG = 9007199254740993n;

test.each([
  [{ type: 'integer' }, 10n ** 400n],
  [{ properties: { id: { const: BIG } } }, { id: BIG }],
  [{ uniqueItems: true }, [BIG, BIG - 1n]],
  [{ multipleOf: 0.01 }, 19.99],
  [{ enum: [{ a: 1, b: 2 }] }, { b: 2, a: 1 }],
  [{ enum: [{ constructor: 1, valueOf: 2 }] }, { constructor: 1, valueOf: 2 }],
  [{ $schema: 'http://json-schema.org/draft-07/schema#', items: [{ type: 'string' }] }, ['a', 1]],
  [
    { $schema: 'https://json-schema.org/draft/2020-12/schema', properties: { next: { $ref: '#' } } },
    { next: {} },
  ],
  [{ properties: { a: { pattern: '^a$' }, b: { pattern: '^b$' } } }, { a: 'a', b: 'b' }],
])('accepts %#', (schema, value) => expect(check(schema, value)).toEqual([]));

test.each([
  [{ maximum: BIG - 1n }, BIG, ': must be at most 9007199254740992'],
  [
    { items: { $ref: '#/$defs/id' }, $defs: { id: { enum: [BIG] } } },
    [BIG, BIG - 1n],
    '[1]: must be one of [9007199254740993]',
  ],
  [{ uniqueItems: true }, [{ a: 1 }, { a: 1 }], ': must not repeat an item'],
  [{ required: ['toString'] }, {}, 'toString: is required'],
  [{ properties: { a: { additionalProperties: false } } }, { a: { b: 1 } }, 'a.b: is not allowed'],
  [{ format: 'email' }, 'nobody', ': must be an email address'],
  [{ pattern: '^(a+)+$' }, `${'a'.repeat(5000)}!`, ': must match the pattern'],
  [{ format: 'zip' }, {}, 'schema: is not a usable JSON Schema: unknown format "zip" in schema at path "#"'],
  [{ requierd: ['a'] }, {}, 'schema: is not a usable JSON Schema: unknown keyword: "requierd"'],
  [{ pattern: '(?=a)' }, 'a', 'not valid RE2 syntax'],
  [{ $ref: 'https://example.com/schema' }, 1, "can't resolve reference"],
  [{ $async: true }, 1, '$async is not supported'],
  [
    { type: ['array', 'null'], anyOf: [{ items: { $ref: '#' }, minItems: 0 }, { items: { $ref: '#' } }] },
    JSON.parse(`${'['.repeat(60)}1${']'.repeat(60)}`),
    'cost limit',
  ],
  [{ $ref: '#' }, 1, 'not a usable JSON Schema'],
  [null, 1, 'schema: '],
])('refuses %#', (schema, value, issue) =>
  expect(check(schema, value)).toEqual([expect.stringContaining(issue)]),
);
