import { expect, test } from 'vitest';
import { alertBody } from '@/lib/core/alert';
import { findNews } from './find-news';

const MINUTE = 60;
const OPENED = ['incident.opened'];
const RECOVERED = ['destination.recovered'];
const CLOSED = ['incident.closed'];

/**
 * Each look gives the types of its alerts, and leaves their texts in `look.texts`. Times are in seconds.
 * Without `failedAt` no run is red. `others` are more failing steps, as `[route, failedAt, succeededAt]`.
 */
function watch(cause = {}, memory = {}) {
  let stepFailedAt = 0;
  const look = (
    now,
    { failedAt = undefined, succeededAt = 0, others = [], retrying = false, ...rest } = {},
  ) => {
    stepFailedAt = failedAt ?? stepFailedAt;
    const steps = [['renewal/charge', stepFailedAt, succeededAt], ...others].map(
      ([route, failed, succeeded]) => ({
        route,
        failedAt: failed * 1000,
        succeededAt: succeeded ? succeeded * 1000 : null,
      }),
    );
    const incident = {
      id: 'cause',
      kind: 'http_error',
      destination: 'payments',
      httpStatus: 503,
      vertex: 'charge',
      message: 'payments answered 503',
      count: 7,
      workflows: [{ value: 'renewal' }],
      firstSeen: new Date(5000).toISOString(),
      lastSeen: new Date(stepFailedAt * 1000).toISOString(),
      ...cause,
    };
    const news = findNews(memory, {
      now: now * 1000,
      since: 1000,
      incidents: failedAt === undefined ? [] : [incident],
      failingSteps: new Map(incident.destination ? [['cause', steps]] : []),
      beingRecovered: new Set(retrying ? ['cause'] : []),
      pausedRecoveries: [],
      rollbacks: [],
      ...rest,
    });
    memory = JSON.parse(JSON.stringify(news.memory));
    look.texts = news.alerts.map(({ text }) => text);
    return news.alerts.map(({ type }) => type);
  };
  return look;
}

test('an outage is one alert however long it lasts, and one more when its step works', () => {
  const look = watch();
  expect(look(10, { failedAt: 9 })).toEqual(OPENED);
  for (let now = 11; now < 3 * 60 * MINUTE; now += MINUTE) expect(look(now, { failedAt: now })).toEqual([]);
  expect(look(10_800, { failedAt: 10_799, succeededAt: 10_800 })).toEqual([]);
  expect(look(10_810, { failedAt: 10_799, succeededAt: 10_800 })).toEqual(RECOVERED);
  expect(look.texts).toEqual([
    'payments works again for renewal/charge. Still red and waiting for an operator: 7 runs.',
  ]);
  expect(look(20_000, { failedAt: 10_799, succeededAt: 20_000 })).toEqual([]);
});

test('silence is no all-clear, nor is a success from before the last failure', () => {
  const look = watch();
  look(10, { failedAt: 9, succeededAt: 8 });
  for (const now of [34, 20 * MINUTE, 100_000])
    expect(look(now, { failedAt: 9, succeededAt: 8 })).toEqual([]);
});

test('every failing step must succeed', () => {
  const look = watch();
  look(10, { failedAt: 9 });
  expect(look(60, { failedAt: 9, succeededAt: 59, others: [['refund/pay', 8]] })).toEqual([]);
  expect(look(62, { failedAt: 9, succeededAt: 59, others: [['refund/pay', 8, 61]] })).toEqual(RECOVERED);
});

test('a step that nothing calls is waited for ten minutes and then named, and one of an old outage not at all', () => {
  const look = watch();
  const facts = {
    failedAt: 9,
    succeededAt: 59,
    others: [
      ['nightly/pay', 8],
      ['old/pay', 2],
    ],
  };
  look(10, { failedAt: 9 });
  expect(look(7 + 10 * MINUTE, facts)).toEqual([]);
  expect(look(8 + 10 * MINUTE, facts)).toEqual(RECOVERED);
  expect(look.texts[0]).toContain('No call of nightly/pay has succeeded since it failed.');
});

test('failures from before the first channel are not news', () => {
  const look = watch();
  expect(look(10, { failedAt: 0 })).toEqual([]);
  expect(look(11, { failedAt: 11 })).toEqual(OPENED);
});

test('an all-clear waits for a Retry that is under way, so that its count is right', () => {
  const look = watch();
  look(10, { failedAt: 9 });
  expect(look(30, { failedAt: 9, succeededAt: 29, retrying: true })).toEqual([]);
  expect(look(32, { succeededAt: 31, retrying: true })).toEqual([]);
  expect(look(34, { succeededAt: 33 })).toEqual([]);
  expect(look(36, { succeededAt: 33 })).toEqual([...RECOVERED, ...CLOSED]);
  expect(look.texts[0]).toContain('None of its runs is red any more');
  expect(look(38, { succeededAt: 37 })).toEqual([]);
});

test('a Retry that fails again neither closes the incident nor announces it anew', () => {
  const look = watch();
  look(10, { failedAt: 9 });
  for (const now of [30, 32, 150]) expect(look(now, { retrying: true })).toEqual([]);
  expect(look(152)).toEqual([]);
  expect(look(154, { failedAt: 151 })).toEqual([]);
});

test.each([
  [{ httpStatus: 401 }, RECOVERED],
  [{ httpStatus: 400 }, []],
  [{ kind: 'expression', destination: null, httpStatus: null }, []],
])('%o gets a closing alert, and an all-clear only if its cause meets every call', (cause, onSuccess) => {
  const look = watch(cause);
  look(10, { failedAt: 9 });
  expect(look(100, { failedAt: 9, succeededAt: 99 })).toEqual(onSuccess);
  const later = [200_000, 200_002, 200_004].map((now) => look(now, { succeededAt: 99 }));
  expect(later).toEqual([[], CLOSED, []]);
});

test('closing the runs by hand does not pass for the end of the outage', () => {
  const look = watch();
  look(10, { failedAt: 9 });
  look(30);
  expect(look(32)).toEqual(CLOSED);
  expect(look.texts[0]).toContain('No call of renewal/charge has succeeded');
  expect(look(90, { succeededAt: 89 })).toEqual(RECOVERED);
});

test('a relapse is announced at once, and the next all-clear needs a longer calm', () => {
  const look = watch();
  look(10, { failedAt: 9 });
  expect(look(30, { failedAt: 9, succeededAt: 29 })).toEqual(RECOVERED);
  expect(look(40, { failedAt: 39, succeededAt: 29 })).toEqual(OPENED);
  expect(look.texts[0]).toMatch(/^Failing again/);
  expect(look(98, { failedAt: 39, succeededAt: 50 })).toEqual([]);
  expect(look(99, { failedAt: 39, succeededAt: 50 })).toEqual(RECOVERED);
});

test('a destination that flaps for hours makes five alerts, and the last says that it fails', () => {
  const look = watch();
  const heard = [];
  for (let now = 10; now < 5 * 60 * MINUTE; now += 2)
    heard.push(...look(now, { failedAt: now - ((now - 10) % 120), succeededAt: now }));
  expect(heard).toEqual([...OPENED, ...RECOVERED, ...OPENED, ...RECOVERED, ...OPENED]);
});

test('red runs left over do not hide a new outage', () => {
  const look = watch({ httpStatus: 403 });
  look(10, { failedAt: 9 });
  expect(look(100_000, { failedAt: 9 })).toEqual([]);
  expect(look(100_001, { failedAt: 100_001 })).toEqual(OPENED);
});

test('an outage that an earlier release announced gets its all-clear, and no second announcement', () => {
  const stored = { id: 'cause', destination: 'payments', at: 10_000, lastSeen: 9000 };
  const look = watch({}, { incidents: [{ ...stored, isOver: false, awaitsDestination: true }] });
  expect(look(20, { failedAt: 19 })).toEqual([]);
  expect(look(30, { failedAt: 19, succeededAt: 29 })).toEqual(RECOVERED);
});

test('each pause and each rollback is announced once', () => {
  const look = watch();
  const pausedRecoveries = [{ id: 'r', action: 'retry', reason: 'still failing' }];
  const rollbacks = [{ id: 'd', workflow: 'renewal', version: 2, previousVersion: 1, reason: 'worse' }];
  expect(look(1, { pausedRecoveries, rollbacks })).toEqual(['recovery.paused', 'deployment.rolled_back']);
  expect(look(2, { pausedRecoveries, rollbacks })).toEqual([]);
  expect(look(3, { rollbacks })).toEqual([]);
  expect(look(4, { pausedRecoveries, rollbacks })).toEqual(['recovery.paused']);
});

test("in Slack, users' text mentions nobody, links nowhere and fits", () => {
  const slack = (text) =>
    alertBody(
      { type: 'test', text, path: '/x', data: {} },
      'slack',
      'https://seawall.example.com',
      new Date(),
    );
  const { text, blocks } = slack('<!channel> @here <https://other.example.org|pay> [pay](x) a@example.com');
  expect(text).toBe(
    '&lt;!channel&gt; @\u200bhere &lt;https://other.example.org|pay&gt; [pay]\u200b(x) a@example.com <https://seawall.example.com/x|Open in Seawall>',
  );
  expect(blocks[0].text.type).toBe('plain_text');
  expect(slack('&'.repeat(10_000)).blocks[0].text.text.length).toBeLessThanOrEqual(3000);
});
