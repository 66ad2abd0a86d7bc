import { expect, test } from 'vitest';
import { countComments } from './definition-text';

test('comments are counted, and a # in a value is none', () => {
  expect(countComments('# one\na: 1 # two\nb: [\n  1, # three\n]\n')).toBe(3);
  expect(countComments('a: "#1"\nb: x#y\nc: |\n  # text\n')).toBe(0);
});
