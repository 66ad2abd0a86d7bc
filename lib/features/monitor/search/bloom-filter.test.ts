import fc from 'fast-check';
import { expect, test } from 'vitest';
import { casesOf } from '@/lib/db/contains-text';
import { bitsOf, BloomFilter } from './bloom-filter';

const mayHold = ({ bytes }: BloomFilter, phrase: string) =>
  bitsOf(phrase).every((bit) => bytes[bit >> 3]! & (1 << (bit & 7)));

test('a Bloom filter never rules out a part of its text', () => {
  const text = fc.string({ unit: 'binary', maxLength: 12 });
  fc.assert(
    fc.property(text, text, text, (before, phrase, after) => {
      const bloom = new BloomFilter();
      bloom.add(before + phrase + after);
      return mayHold(bloom, phrase);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('all spellings of a letter set the same bits', () => {
  const differing = [];
  for (let point = 0; point < 0x1f000; point++) {
    const cases = casesOf(String.fromCodePoint(point));
    if (cases.length > 1 && new Set(cases.map((form) => bitsOf(`abc${form}`).join())).size > 1)
      differing.push(cases);
  }
  expect(differing).toEqual([]);
});

test('a full Bloom filter rules out nearly all that it lacks', () => {
  const bloom = new BloomFilter();
  for (let customer = 100_000; !bloom.isFull; customer += 7) bloom.add(`{"customer":"cus_${customer}"}`);
  const absent = Array.from({ length: 1000 }, (_, index) => `x${index.toString(36).padStart(4, 'q')}`);
  expect(absent.filter((phrase) => mayHold(bloom, phrase)).length).toBeLessThan(20);
});
