import { expect, test } from 'vitest';
import type { Issue } from '../problem';
import { compileTriggers, type CronTrigger } from './compile-triggers';

function compile(cron: string, { days = undefined as string | undefined, publishing = true } = {}) {
  const issues: Issue[] = [];
  const written = { t: { type: 'cron', cron, ...(days && { days }) } };
  const trigger = compileTriggers(written, () => [], { issues, publishing }).get('t') as CronTrigger;
  return { trigger, refusal: issues.map(({ message }) => message).join('\n') };
}

/** The first three firings of 2027, which begins on a Friday. */
function firings({ schedule }: CronTrigger): string {
  let time: Date | null = new Date('2026-12-31T23:59:59Z');
  return [1, 2, 3].map(() => (time &&= schedule.nextAfter(time))?.toISOString().slice(5, 16)).join(' ');
}

test.each([
  ['0 12 * * ? *', 'EventBridge', ['0 12 * * *']],
  ['cron(0 18 ? * MON-FRI *)', 'EventBridge', ['0 18 * * MON-FRI']],
  ['0/15 8-17 ? * 2-6 *', 'EventBridge', ['0-59/15 8-17 * * MON-FRI']],
  ['15 10 ? * 6L 2027', 'cannot be limited to some years', ['15 10 * * FRI#L']],
  ['0 8 1 1/3 ? *', 'EventBridge', ['0 8 1 1-12/3 *']],
  ['0 9 ? * 6-2 *', 'EventBridge', ['0 9 * * FRI,SAT,SUN,MON']],
  ['30 15 10 ? * L *', 'Quartz', ['30 15 10 * * SAT']],
  ['0 0 12 ? * 2', 'Sunday in Quartz', ['0 12 * * MON', '0 12 * * TUE']],
  ['0 0 12 ? * 1,7', 'Sunday in Quartz', ['0 12 * * SUN,SAT', '0 12 * * MON,SUN']],
  ['0 15 10 ? * 6#3', 'Sunday in Quartz', ['15 10 * * FRI#3', '15 10 * * SAT#3']],
  ['0 9 ? * 2-6', 'Sunday in Quartz', ['0 9 * * MON-FRI', '0 9 * * TUE-SAT']],
  ['0 0 9 * * */2', 'Monday in Spring', ['0 9 * * MON,WED,FRI,SUN', '0 9 * * SUN,TUE,THU,SAT']],
  ['? 9 * * *', 'outside the two day fields', ['* 9 * * *']],
])('refuses %s, and offers expressions that publish', (cron, cause, offers) => {
  const { refusal } = compile(cron);
  expect(refusal).toContain(cause);
  expect(refusal.match(/(?<=")[^" ][^"]*(?=")/g)).toEqual(offers);
  for (const offer of offers) expect(compile(offer).refusal).toBe('');
});

test.each([
  ['0 9 1-7 * MON', 'days: both'],
  ['0 9 */2 * 1', 'days: both'],
  ['0 0 9 13 * FRI', 'days: either'],
  ['H/15 * * * *', 'Jenkins'],
  ['5/15 * * * *', 'range (min-max/step)'],
])('refuses %s', (cron, advice) => expect(compile(cron).refusal).toContain(advice));

test.each([
  ['0 12 * * *', '01-01T12:00 01-02T12:00 01-03T12:00'],
  ['0 9 * * 1-5', '01-01T09:00 01-04T09:00 01-05T09:00'],
  ['0 9 * * */2', '01-02T09:00 01-03T09:00 01-05T09:00'],
  ['0 30 9 * * 1-5', '01-01T09:30 01-04T09:30 01-05T09:30'],
  ['0 12 * * * *', '01-01T00:12 01-01T01:12 01-01T02:12'],
  ['0 0 12 * * ?', '01-01T12:00 01-02T12:00 01-03T12:00'],
  ['0 0 12 ? * thu', '01-07T12:00 01-14T12:00 01-21T12:00'],
  ['0 0 12 ? * FRI#3', '01-15T12:00 02-19T12:00 03-19T12:00'],
  ['0 0 12 L * ?', '01-31T12:00 02-28T12:00 03-31T12:00'],
  ['@weekly', '01-03T00:00 01-10T00:00 01-17T00:00'],
])('takes %s, on which the dialects that accept it agree', (cron, times) => {
  expect(firings(compile(cron).trigger)).toBe(times);
});

test('`days` says whether both day fields must match', () => {
  const timesFor = (days: string) => firings(compile('0 9 1-7 * MON', { days }).trigger);
  expect(timesFor('both')).toBe('01-04T09:00 02-01T09:00 03-01T09:00');
  expect(timesFor('either')).toBe('01-01T09:00 01-02T09:00 01-03T09:00');
});

test('a stored schedule keeps its times, unless they cannot be what was meant', () => {
  const stored = (cron: string) => compile(cron, { publishing: false }).trigger;
  expect(firings(stored('0 0 12 ? * 2'))).toBe('01-05T12:00 01-12T12:00 01-19T12:00');
  expect(firings(stored('0 9 15 * MON'))).toBe('01-04T09:00 01-11T09:00 01-15T09:00');
  expect(stored('0 12 * * ? *').schedule.nextAfter(new Date(0))).toBeNull();
});
