import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isoTime } from './iso-time';

test('it spells every time as Date does, within one second and across them', () => {
  const moments = fc.array(fc.double({ min: 0, max: 3000, noNaN: true }));
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 8e15 }), moments, (start, offsets) => {
      for (const at of offsets.map((offset) => start + offset)) {
        expect(isoTime(at)).toBe(new Date(at).toISOString());
      }
    }),
    { seed: 1 },
  );
});
