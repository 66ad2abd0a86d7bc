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
  heldRoutes: null,
  resumedAt: null,
  ...terms,
});
const newcomer = { hadTurn: false, isUnderWay: false, mustStay: false };
const call = { route: 'read', repeatable: true };
const waiter = (waiting = call) => ({ call: waiting, leave: vi.fn() });

test('idle gates are dropped, but not one with a call in flight or a backlog', () => {
  const idle = Array.from({ length: 3000 }, (_, n) => gates.of(`host-${n}`));
  const [busy, backlogged] = [gates.of('busy'), gates.of('backlogged')];
  busy.tryAdmit(call);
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
  while (gate.tryAdmit(call));
  let queued = 0;
  while (gate.tryQueue(waiter(), newcomer)) queued++;
  expect(queued).toBeLessThanOrEqual(128);
});

test('a capped destination admits nothing until this worker keeps it, and then a run under way first', () => {
  gates.restrict([restriction({ maxConcurrency: 1 })]);
  const [gate, fresh, underWay] = [gates.of('a'), waiter(), waiter()];
  expect(gate.tryAdmit(call)).toBeUndefined();
  gate.tryQueue(fresh, newcomer);
  gate.tryQueue(underWay, { ...newcomer, isUnderWay: true });
  expect(gate.takeReport().report).toMatchObject({ keeps: true });

  gates.restrict([restriction({ maxConcurrency: 1, keeper: 1 })]);
  expect(underWay.leave).toHaveBeenCalledWith(expect.objectContaining({ load: 1 }));
  expect(fresh.leave).not.toHaveBeenCalled();

  gates.restrict([restriction({ maxConcurrency: 1, keeper: 2 })]);
  expect(fresh.leave).toHaveBeenCalledWith(undefined);
  gate.noteBacklog();
  expect(gates.rooms(100).size).toBe(0);
});

test('writes that wait for a silent route let other routes pass, and go on at its answer', () => {
  gates.workers = 8;
  const [gate, write] = [gates.of('a'), { route: 'write', repeatable: false }];
  const tickets = Array.from({ length: 10 }, () => (vi.advanceTimersByTime(20), gate.tryAdmit(write)));
  expect(gate.tryAdmit(write)).toBeUndefined();
  const [eleventh, read] = [waiter(write), waiter()];
  gate.tryQueue(eleventh, newcomer);
  gate.tryQueue(read, newcomer);
  vi.advanceTimersByTime(5000);
  expect(read.leave).toHaveBeenCalledWith(expect.objectContaining({ load: 11 }));
  expect(eleventh.leave).not.toHaveBeenCalled();

  gate.settle(tickets[0], { route: 'write', timeoutMs: 30_000, result: { ok: true } });
  expect(eleventh.leave).toHaveBeenCalledWith(expect.objectContaining({ load: 11 }));
});
