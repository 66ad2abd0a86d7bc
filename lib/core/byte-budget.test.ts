import { expect, test } from 'vitest';
import { seededRandom } from '@/lib/testing/random';
import { ByteBudget, MEDIUM_BYTES, nextSizeClass, SMALL_BYTES } from './byte-budget';
import { MIB } from './limits';

const newBudget = () => new ByteBudget({ medium: 8 * MIB, large: 64 * MIB });

function fill(budget: ByteBudget, owner: string, bytes: number) {
  const held = [];
  for (let room = budget.reserve(owner); room.tryGrow(bytes); room = budget.reserve(owner)) held.push(room);
  return held;
}

test('an owner leaves as much as it takes, and smaller things do not wait for larger ones', () => {
  const budget = newBudget();
  const counts = ['a', 'b', 'c', 'd', 'e'].map((owner) => fill(budget, owner, 8 * MIB).length);
  expect(counts).toEqual([4, 2, 1, 1, 0]);
  expect(fill(budget, 'a', MEDIUM_BYTES)).toHaveLength(4);
  expect(budget.reserve('a').tryGrow(SMALL_BYTES)).toBe(true);
  expect(budget.used).toBe(68 * MIB);
});

test('owners that wait are served in turn, the urgent first, and one that gives up is passed over', async () => {
  const budget = newBudget();
  const whole = budget.reserve('first');
  expect(whole.tryGrow(100 * MIB)).toBe(true);
  const served: string[] = [];
  const wait = async (name: string, room = budget.reserve(name[0]!)) => {
    if (await room.grow(40 * MIB)) served.push(name);
    room.release();
  };
  const impatient = budget.reserve('b');
  const waits = [
    wait('a1'),
    wait('a2'),
    wait('b1', impatient),
    wait('b2'),
    wait('a0', budget.reserve('a', { isUrgent: true })),
  ];
  expect(budget.keepsWaiting('a')).toBe(true);
  impatient.release();
  whole.release();
  await Promise.all(waits);
  expect(served).toEqual(['a0', 'b2', 'a1', 'a2']);
  expect([budget.used, budget.keepsWaiting('a')]).toEqual([0, false]);
});

test('what comes free is kept for an owner that needs most of the pool', async () => {
  const budget = newBudget();
  const small = budget.reserve('a');
  expect(small.tryGrow(8 * MIB)).toBe(true);
  const granted = budget.reserve('b').grow(60 * MIB);
  expect(budget.reserve('c').tryGrow(8 * MIB)).toBe(false);
  small.release();
  expect(await granted).toBe(true);
});

test('values of unknown size that grow all at once stay within the bound, and all finish', async () => {
  const budget = newBudget();
  const random = seededRandom(1);
  let most = 0;
  async function read(owner: string, size: number) {
    const room = budget.reserve(owner);
    while (room.bytes < size) {
      await room.grow(nextSizeClass(room.bytes + 1, 8 * MIB));
      most = Math.max(most, budget.used);
    }
    room.shrink(size);
    await new Promise(setImmediate);
    room.release();
  }
  await Promise.all(
    Array.from({ length: 500 }, (_, n) => read(`${n % 20}`, Math.ceil(random() ** 3 * 8 * MIB))),
  );
  expect(most).toBeGreaterThan(32 * MIB);
  expect(most).toBeLessThanOrEqual(72 * MIB);
  expect(budget.used).toBe(0);
});
