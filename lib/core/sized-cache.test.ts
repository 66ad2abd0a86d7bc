import { expect, test } from 'vitest';
import { SizedCache } from './sized-cache';

test('drops what was used longest ago, until the rest fits', () => {
  const cache = new SizedCache<string>(10);
  const kept = () => [...'abcde'].filter((key) => cache.get(key)).join('');
  for (const key of 'abc') cache.set(key, key, 3);
  cache.get('a');
  cache.set('d', 'd', 3);
  expect(kept()).toBe('acd');
  cache.set('c', 'c', 7);
  expect(kept()).toBe('cd');
  cache.set('e', 'e', 11);
  expect(kept()).toBe('e');
});
