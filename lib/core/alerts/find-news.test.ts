import { expect, test } from 'vitest';
import { alertBody } from './alert';
import { findNews } from './find-news';

const MINUTE = 60;
const OPENED = ['incident.opened'];
const RECOVERED = ['destination.recovered'];

/** Each look gives the types of its alerts. Times are in seconds. */
function watch(cause = {}) {
  let memory = {};
  return (now, { failedAt = undefined, succeededAt = 0, ...rest } = {}) => {
    const incident = {
      id: 'cause',
      kind: 'http_error',
      destination: 'payments',
      httpStatus: 503,
      vertex: 'charge',
      message: 'payments answered 503',
      count: 2000,
      workflows: [{ value: 'renewal' }],
      ...cause,
    };
    const news = findNews(memory, {
      now: now * 1000,
      since: 1000,
      incidents:
        failedAt === undefined ? [] : [{ ...incident, lastSeen: new Date(failedAt * 1000).toISOString() }],
      lastSuccessAt: new Map([['payments', succeededAt * 1000]]),
      pausedRecoveries: [],
      rollbacks: [],
      ...rest,
    });
    memory = JSON.parse(JSON.stringify(news.memory));
    return news.alerts.map(({ type }) => type);
  };
}

test('an outage is one alert however long it lasts, and one more when the destination works', () => {
  const look = watch();
  expect(look(10, { failedAt: 9 })).toEqual(OPENED);
  for (let now = 11; now < 3 * 60 * MINUTE; now += MINUTE) expect(look(now, { failedAt: now })).toEqual([]);
  expect(look(10_800, { failedAt: 10_799, succeededAt: 10_800 })).toEqual([]);
  expect(look(10_810, { failedAt: 10_799, succeededAt: 10_800 })).toEqual(RECOVERED);
  expect(look(20_000, { failedAt: 10_799, succeededAt: 20_000 })).toEqual([]);
});

test('failures from before the first channel are not news', () => {
  const look = watch();
  expect(look(10, { failedAt: 0 })).toEqual([]);
  expect(look(11, { failedAt: 11 })).toEqual(OPENED);
});

test('the destination is said to work even if a Retry has already emptied the incident', () => {
  const look = watch();
  look(10, { failedAt: 9 });
  expect(look(12, { succeededAt: 12 })).toEqual([]);
  expect(look(20, { succeededAt: 12 })).toEqual(RECOVERED);
});

test("other calls' successes say nothing about a 400", () => {
  const look = watch({ httpStatus: 400 });
  look(10, { failedAt: 9 });
  expect(look(100, { failedAt: 9, succeededAt: 99 })).toEqual([]);
});

test('a relapse is announced, but not within ten minutes of the last time', () => {
  const look = watch();
  look(10, { failedAt: 9 });
  expect(look(30, { succeededAt: 29 })).toEqual(RECOVERED);
  expect(look(40, { failedAt: 39, succeededAt: 29 })).toEqual([]);
  expect(look(10 + 10 * MINUTE, { failedAt: 39, succeededAt: 29 })).toEqual(OPENED);
});

test('red runs left over do not hide a new outage', () => {
  const look = watch({ httpStatus: 401 });
  look(10, { failedAt: 9 });
  expect(look(100_000, { failedAt: 9 })).toEqual([]);
  expect(look(100_001, { failedAt: 100_001 })).toEqual(OPENED);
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
