import { expect, test } from 'vitest';
import { atOnce } from '../stepwise';
import { readDefinition } from './read-definition';

const definition = { name: 'w', id: 9007199254740993n, on: 'no', day: '2027-01-31', text: 'a\nb\n' };

test.each([
  '\uFEFF{"name": "w",\r\n\t"id": 9007199254740993, "on": "no", "day": "2027-01-31", "text": "a\\nb\\n"}',
  '\uFEFF---\r\nname: w # comment\r\nid: 9007199254740993\r\non: no\r\nday: 2027-01-31\r\ntext: |\r\n  a\r\n  b\r\n',
  '{name: w, id: 9007199254740993, on: no, day: 2027-01-31, text: "a\\nb\\n"}',
])('reads form %#', (text) => expect(readDefinition(text).definition).toEqual(definition));

test('follows aliases and merges, and keeps keys as they are written', () => {
  const text = 'a: &base {x: 1, y: 2}\nb:\n  y: 3\n  <<: *base\n__proto__: *base\n007: 1';
  expect(readDefinition(text).definition).toEqual({
    a: { x: 1, y: 2 },
    b: { x: 1, y: 3 },
    ['__proto__']: { x: 1, y: 2 },
    '007': 1,
  });
});

const bomb = Array.from(
  { length: 12 },
  (_, n) => `k${n}: &k${n} [${Array(9).fill(n ? `*k${n - 1}` : 'x')}]`,
).join('\n');

test.each([
  ['a:\n  b: {{ input.id }}', 'must be in quotes, such as "{{ input.id }}" (line 2, column 6)'],
  ['a:\n  url: {{ vars.host }}/path', 'must be in quotes, such as'],
  ['when: !has(input.a)', 'begins with ! must be in quotes'],
  ['when: ! has(input.a)', 'begins with ! must be in quotes'],
  ['when: input.a ? 1 : 2', 'holds ": " must be in quotes'],
  ['a: {message: one, two}', 'text with a comma must be in quotes'],
  ['a: 1\na: 2', 'duplicate key "a" (line 2, column 1)'],
  ['{"a": 1, "a": 2}', "Duplicate key 'a'"],
  ['{"a": tru}', 'Not valid JSON'],
  ['message: Order #{{ input.id }} failed', '# begins a comment'],
  ['a:\u00A0b\nc: d', 'no-break space'],
  ['```yaml\na: b\n```', 'code fence'],
  ['zip: 01234', '01234 is not a JSON number'],
  ['form: { To: +14155550123 }', '+14155550123 is not a JSON number; put it in quotes'],
  ['a: .inf', 'not a JSON number'],
  ['a: 1e999', 'too large'],
  ['a: 1\n---\nb: 2', 'one workflow'],
  ['cron: */5 * * * *', 'begins with * must be in quotes, such as "*/5 * * * *"'],
  ['cron: * * * * * # each minute\nb: 1', 'such as "* * * * *"'],
  ['a: { cron: */5 9,17 * * *, timezone: UTC }', 'such as "*/5 9,17 * * *"'],
  ['cron: @daily', 'begins with @ must be in quotes, such as "@daily"'],
  ['accept: */*', 'text with * goes in quotes'],
  ['a: &a [*a]', 'no anchor before it'],
  ['a:\n\tb: 1', 'Tabs'],
  [bomb, 'aliases expand past the limit'],
  [`a: ${'['.repeat(200)}${']'.repeat(200)}`, 'limit of 100 levels'],
  [`a: ${'['.repeat(500_000)}`, 'limit of 100 levels'],
  [`${'- '.repeat(200_000)}a`, 'limit of 100 levels'],
  [' \n', 'empty'],
])('refuses %#, naming the cause', (text, message) => expect(() => readDefinition(text)).toThrow(message));

test('places an issue at its key, or at the nearest thing above', () => {
  const paths = ['vertices.ab.after[1]', 'vertices.ab.config.url', ''];
  const place = (text) =>
    atOnce(readDefinition(text).locate(paths.map((path) => ({ path, message: '' })))).map(
      ({ line, column }) => `${line}:${column}`,
    );
  expect(place('vertices:\n  a: 1\n  ab:\n    after: [x, y]')).toEqual(['4:16', '3:3', '1:1']);
  expect(place('{"vertices": {\n\t"ab": {\n\t\t"after": ["x", "y"]}}}')).toEqual(['3:18', '2:2', '1:1']);
});
