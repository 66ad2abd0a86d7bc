import { expect, test } from 'vitest';
import { ROOT_READY_QUEUE } from '../claims/ready-queues';
import { SpawnLimiter, type SpawnPlace } from './spawn-limiter';

const isAdmitted = ({ admitted }: SpawnPlace) =>
  Promise.race([admitted.then(() => true), new Promise(setImmediate).then(() => false)]);

test('a loop waits for the commit of earlier children of its own queue only', async () => {
  let unblocked = 0;
  const limiter = new SpawnLimiter(() => unblocked++);
  const first = limiter.enter('1 mid', '2 leaf', 500);
  const second = limiter.enter('1 mid', '2 leaf', 1);
  const other = limiter.enter(ROOT_READY_QUEUE, '1 other', 1);
  expect(await Promise.all([first, second, other].map(isAdmitted))).toEqual([true, false, true]);
  expect(limiter.blockedQueues).toEqual(['1 mid']);
  first.leave();
  expect(await isAdmitted(second)).toBe(true);
  expect([limiter.blockedQueues, unblocked]).toEqual([[], 1]);
});

test('a loop waits while workers are behind with its queue, unless it gives up its place', async () => {
  const limiter = new SpawnLimiter(() => {});
  limiter.noteBacklogs(['1 leaf']);
  const [cancelled, patient] = [500, 1].map((count) => limiter.enter(ROOT_READY_QUEUE, '1 leaf', count));
  cancelled.leave();
  expect(await Promise.all([cancelled, patient].map(isAdmitted))).toEqual([true, false]);
  expect(limiter.blockedQueues).toEqual([]);
  limiter.noteBacklogs([]);
  expect(await isAdmitted(patient)).toBe(true);
});
