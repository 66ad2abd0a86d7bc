import { expect, test } from 'vitest';
import { mergeLines } from './merge-lines';

/** Each letter is a line. */
const merge = (...texts) => mergeLines(...texts.map((text) => [...text].join('\n')))?.replaceAll('\n', '');

test.each([
  ['abcde', 'Abcde', 'abcdE', 'AbcdE'],
  ['abcde', 'XYabcde', 'abde', 'XYabde'],
  ['abcde', 'aBcde', 'aBcdeF', 'aBcdeF'],
  ['abcde', 'abcde', 'aXe', 'aXe'],
  ['abcde', 'abXde', 'abYde', undefined],
  ['abcde', 'abcdeX', 'abcdeY', undefined],
  ['abcde', 'ae', 'abCde', undefined],
  ['abcde', 'aBcde', 'abCde', undefined],
  // The lines around their change recur, and it must not land there.
  ['abaxaba', 'aMaxaba', 'aTaxaba', undefined],
])('from %s, %s and %s merge to %s', (base, mine, theirs, merged) => {
  expect([merge(base, mine, theirs), merge(base, theirs, mine)]).toEqual([merged, merged]);
});

test('line ends are no change', () => {
  expect(mergeLines('a\r\nb\r\nc\r\n', 'A\nb\nc', 'a\r\nb\r\nC\r\n')).toBe('A\nb\nC\n');
});
