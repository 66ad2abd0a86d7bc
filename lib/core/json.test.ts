import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson, parseUserJson, stringifyJson } from './json';

const nested = (levels) => '['.repeat(levels) + ']'.repeat(levels);

test.each([
  '{"id":9007199254740993,"negative":-123456789012345678901234567890}',
  '9007199254740993',
  '{"__proto__":{"a":1},"constructor":9007199254740993}',
  '[{"isLosslessNumber":true,"value":"1"},9007199254740993]',
  '["\\u0000\\ud800",9007199254740993,"$1 $&"]',
  `[${'7'.repeat(5000)}]`,
])('keeps %#, byte for byte', (text) => {
  expect(stringifyJson(parseJson(text))).toBe(text);
  expect(stringifyJson(parseUserJson(text))).toBe(text);
});

test('the exact parser and the fast one agree', () => {
  fc.assert(
    fc.property(fc.json(), fc.bigInt({ min: 2n ** 53n, max: 2n ** 200n }), (text, big) => {
      const [value, integer] = parseUserJson(`[${text},${big}]`);
      expect(JSON.parse(stringifyJson(value))).toEqual(JSON.parse(text));
      expect(integer).toBe(big);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test.each([
  ['{"a": 1,\n "a": 2}', "Duplicate key 'a' (line 2, column 3)"],
  ['{"a":\n[1,]}', 'a comma after the last item (line 2, column 4)'],
  ['{"a": NaN}', 'NaN is not a JSON value'],
  ['{"a": 1e999}', '1e999 is too large for a number (line 1, column 7)'],
  ['9'.repeat(100_001), 'limit of 100000 digits'],
  [nested(101), 'limit of 100 levels (line 1, column 101)'],
  ['['.repeat(1_000_000), 'limit of 100 levels'],
  ['', 'JSON value expected'],
])('refuses %#, naming the cause', (text, message) => {
  expect(() => parseUserJson(text)).toThrow(message);
});

test('counts only real nesting, below the envelope', () => {
  expect(parseUserJson(`\uFEFF["\\"${'['.repeat(200)}:"]`)).toHaveLength(1);
  expect(parseUserJson(nested(101), { envelope: 1 })).toHaveLength(1);
});

test("a service's repeated key means the same on both paths", () => {
  expect(parseUserJson('{"a":1,"a":null}', { lastKeyWins: true })).toEqual({ a: null });
  expect(parseUserJson('{"a":9007199254740993,"a":null}', { lastKeyWins: true })).toEqual({ a: null });
});
