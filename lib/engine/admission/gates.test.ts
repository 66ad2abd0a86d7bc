import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Gates } from './gates';

let gates;
beforeEach(() => {
  vi.useFakeTimers();
  gates = new Gates({ workerId: 1 }, vi.fn(), vi.fn());
});
afterEach(() => void vi.useRealTimers());

const restriction = (terms) => ({
  name: 'a',
  paused: false,
  maxRate: null,
  maxConcurrency: null,
  keeper: null,
  cutRate: null,
  heldForMs: 0,
  ...terms,
});
const newcomer = { hadTurn: false, isUnderWay: false, mustStay: false };
const waiter = () => ({ admit: vi.fn(), dismiss: vi.fn() });

test('idle gates are dropped, but not one with a call in flight or a backlog', () => {
  const idle = Array.from({ length: 3000 }, (_, n) => gates.of(`host-${n}`));
  const [busy, backlogged] = [gates.of('busy'), gates.of('backlogged')];
  busy.tryAdmit();
  backlogged.noteBacklog();
  vi.advanceTimersByTime(3000);
  gates.dropIdle();
  expect(gates.of('host-0')).not.toBe(idle[0]);
  expect(gates.of('busy')).toBe(busy);
  expect(gates.of('backlogged')).toBe(backlogged);
});

test('every lane gets a turn when there are more than one claim can serve', () => {
  for (let n = 0; n < 30; n++) gates.of(`host-${n}`).noteBacklog();
  const served = [1, 2, 3].flatMap(() => [...gates.rooms(10).keys()]);
  expect(new Set(served).size).toBe(30);
});

test('a destination that takes nothing keeps only a few runs in memory', () => {
  const gate = gates.of('a');
  while (gate.tryAdmit());
  let queued = 0;
  while (gate.tryQueue(waiter(), newcomer)) queued++;
  expect(queued).toBeLessThanOrEqual(128);
});

test('a capped destination admits nothing until this worker keeps it, and then a run under way first', () => {
  gates.restrict([restriction({ maxConcurrency: 1 })]);
  const [gate, fresh, underWay] = [gates.of('a'), waiter(), waiter()];
  expect(gate.tryAdmit()).toBeUndefined();
  gate.tryQueue(fresh, newcomer);
  gate.tryQueue(underWay, { ...newcomer, isUnderWay: true });
  expect(gate.takeReport().report).toMatchObject({ keeps: true });

  gates.restrict([restriction({ maxConcurrency: 1, keeper: 1 })]);
  expect(underWay.admit).toHaveBeenCalled();
  expect(fresh.admit).not.toHaveBeenCalled();

  gates.restrict([restriction({ maxConcurrency: 1, keeper: 2 })]);
  expect(fresh.dismiss).toHaveBeenCalled();
  gate.noteBacklog();
  expect(gates.rooms(100).size).toBe(0);
});
