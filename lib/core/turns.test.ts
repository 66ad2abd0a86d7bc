import { expect, test } from 'vitest';
import { Turns } from './turns';

/** Time passes only when a job says so, or by 5 ms in each turn of the event loop. */
function play() {
  let time = 0;
  const turns = new Turns(() => time);
  const log: string[] = [];
  const spend = (name: string, ms: number) => () => void ((time += ms), log.push(name));
  async function until(isDone: () => boolean) {
    while (!isDone()) {
      await new Promise(setImmediate);
      spend('|', 5)();
    }
    return log.join('');
  }
  return { turns, log, spend, until };
}

test('work runs at once until a turn is used up, and a light owner does not wait for the backlog of another', async () => {
  const { turns, log, spend, until } = play();
  for (let count = 0; count < 8; count++) turns.run('heavy', spend('H', 6));
  turns.run('light', spend('l', 1));
  expect([log.join(''), turns.backlog('heavy')]).toEqual(['HH', 6]);
  expect(await until(() => turns.backlog('heavy') === 0)).toBe('HHHH|lHH|HH|');
});

test('work that overruns its turn rests, but only when another owner is about', async () => {
  const alone = play();
  for (let count = 0; count < 3; count++) alone.turns.run('heavy', alone.spend('H', 80));
  expect(await alone.until(() => alone.turns.backlog('heavy') === 0)).toBe('HH|H|');

  const { turns, log, spend, until } = play();
  turns.run('light', spend('l', 1));
  for (let count = 0; count < 2; count++) turns.run('heavy', spend('H', 80));
  await until(() => log.length > 2);
  turns.run('light', spend('l', 1));
  expect(await until(() => turns.backlog('heavy') === 0)).toMatch(/^lH\|l\|{7,}H\|$/);
});

test('loops that pace themselves take turns, one in each turn of the event loop', async () => {
  const { turns, spend, until } = play();
  let running = 2;
  for (const owner of ['a', 'b']) {
    void turns.next(owner).then(async () => {
      const pace = turns.pacer(owner);
      for (let round = 0; round < 4; round++) {
        await pace();
        spend(owner, 5)();
      }
      running--;
    });
  }
  expect(await until(() => running === 0)).toBe('aa|bb|aa|bb|');
});
