import { expect, test } from 'vitest';
import { z } from 'zod';
import { createCompiler } from '../expression/create-compiler';
import { compileSchema } from '../json-schema';
import { issuesOf } from './validate';

test.each([
  [z.number(), NaN, 'must be a number'],
  [z.coerce.number(), 'ten', 'must be a number'],
  [z.number(), undefined, 'is required'],
  [z.number().int(), 1.5, 'must be a whole number'],
  [z.number().positive(), 0, 'must be more than 0'],
  [z.number().min(0.0001), 0, 'must be at least 0.0001'],
  [z.number().max(1000), 1001, 'must be at most 1,000'],
  [z.string(), 7, 'must be text; put it in quotes'],
  [z.string().min(1), '', 'must not be empty'],
  [z.string().max(2), 'abc', 'must have at most 2 characters'],
  [z.array(z.number()).min(2), [1], 'must have at least 2 items'],
  [z.boolean(), 'yes', 'must be true or false'],
  [z.enum(['a', 'b', 'c']), 'd', 'must be a, b or c'],
  [z.iso.datetime(), 'today', 'must be written like 2027-01-31T02:00:00Z'],
  [z.union([z.number(), z.boolean()]), 'x', 'has none of the forms that are allowed'],
  [
    z.discriminatedUnion('t', [z.object({ t: z.literal('a') }), z.object({ t: z.literal('b') })]),
    { t: 'c' },
    'must be a or b',
  ],
  [z.strictObject({ a: z.any(), b: z.any() }).partial(), { c: 1 }, 'is not a known field; use a or b'],
  [z.number().max(5, 'is too many'), 6, 'is too many'],
])('a shape refuses in plain words: %#', (shape, value, message) => {
  expect(issuesOf(shape, value).map((issue) => issue.message)).toEqual([message]);
});

test.each([
  [{ type: 'integer' }, 1.5, 'must be a whole number'],
  [{ type: ['string', 'null'] }, 1, 'must be text or null'],
  [{ minLength: 3 }, 'a', 'must have at least 3 characters'],
  [{ minItems: 1 }, [], 'must not be empty'],
  [{ maxProperties: 1 }, { a: 1, b: 2 }, 'must have at most 1 field'],
  [{ contains: true, minContains: 2 }, [1], 'must have at least 2 items of the form that is asked for'],
  [{ format: 'uuid' }, 'x', 'must be a UUID'],
  [{ not: { type: 'number' } }, 1, 'has a form that is not allowed'],
  [{ dependentRequired: { card: ['cvc'] } }, { card: 1 }, 'is required with card'],
])('a JSON Schema refuses in the same words: %#', (schema, value, message) => {
  expect(compileSchema(schema, createCompiler())(value).map((issue) => issue.message)).toEqual([message]);
});
