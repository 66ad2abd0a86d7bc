import { describe, expect, test } from 'vitest';
import { simulateDeployment, simulateDeployments } from '@/lib/testing/deploy-simulation';
import { explain } from './explain';
import { openPeriod } from './periods';
import { DEFAULT_PLAN } from './plan';
import { judge } from './verdict';

const period = (live, candidate, more = {}) => {
  const empty = openPeriod(0, 0, 0);
  return { ...empty, live: { ...empty.live, ...live }, candidate: { ...empty.live, ...candidate }, ...more };
};

function look(periods, { seconds = 61, usualRate = 0.02, isPaused, ...options }: any = {}) {
  const plan = { ...DEFAULT_PLAN, ...options };
  const verdict = judge({ plan, periods, usualRate, isPaused }, seconds * 1000);
  return { ...verdict, reason: explain(verdict, { plan, version: 2, previousVersion: 1 }) };
}

const closed = (live, candidate) => [period(live, candidate, { state: 'closed' }), openPeriod(1, 0, 60_000)];

describe('one look', () => {
  test('no traffic holds', () => {
    expect(look([period({}, {})], { seconds: 59 })).toMatchObject({ status: 'RUNNING', move: undefined });
    expect(look([period({}, {})], { seconds: 86_400 })).toMatchObject({
      status: 'HELD',
      move: undefined,
      reason: 'Too little evidence: v2 has finished 0 of the 100 runs that this stage needs.',
    });
  });

  test.each([0, 3, 57, 100_000])('one failure in three runs holds beside %i good runs', (succeeded) => {
    const periods = [period({ succeeded }, { succeeded: 2, failed: 1 })];
    expect(look(periods).status).toBe('HELD');
    expect(look(periods, { maxFailureRate: 0.05 }).status).toBe('HELD');
  });

  test('both versions failing holds, however many runs there are', () => {
    for (const maxFailureRate of [null, 0.05]) {
      const verdict = look(closed({ failed: 19_000 }, { failed: 1000 }), { maxFailureRate });
      expect(verdict).toMatchObject({ status: 'HELD', move: 'reject' });
      expect(verdict.reason).toMatch(/^Both versions are failing/);
    }
  });

  test('a version that hangs rolls back', () => {
    expect(look([period({ succeeded: 200 }, { overdue: 5, running: 5 })])).toMatchObject({
      status: 'ROLLED_BACK',
      reason:
        'v2 fails significantly more than v1. Over the same period, ' +
        'v2 failed 5 of 5 (100%, counting 5 long overdue), and v1 failed 0 of 200 (0%).',
    });
  });

  test('a version that fails at once rolls back while the live one sleeps', () => {
    expect(look([period({ running: 100 }, { failed: 5 })]).status).toBe('ROLLED_BACK');
  });

  test('a stage needs its runs, its time, and the end of every run that it counts', () => {
    expect(look([period({ succeeded: 1900 }, { succeeded: 100 })], { seconds: 59 }).move).toBeUndefined();
    expect(look([period({ succeeded: 1900 }, { succeeded: 99 })]).move).toBeUndefined();
    expect(look([period({ succeeded: 1900 }, { succeeded: 100 })]).move).toBe('close');
    expect(look(closed({ succeeded: 2000 }, { succeeded: 100, running: 5 })).move).toBeUndefined();
    expect(look(closed({ succeeded: 2000 }, { succeeded: 105 })).move).toBe('advance');
  });

  test('a fix passes while the live version fails', () => {
    expect(look(closed({ failed: 1900 }, { succeeded: 100 })).move).toBe('advance');
  });

  test('a small stage is not passed by failing it', () => {
    expect(look(closed({ succeeded: 3 }, { failed: 3 }), { minRunsPerStage: 3 })).toMatchObject({
      status: 'HELD',
      finding: 'inconclusive',
    });
  });

  test('while it is paused no stage closes or passes, and a bad version is still rolled back', () => {
    const good = [{ succeeded: 1900 }, { succeeded: 100 }] as const;
    for (const periods of [[period(...good)], closed(...good)]) {
      expect(look(periods, { isPaused: true, stages: [5] })).toMatchObject({
        status: 'RUNNING',
        move: undefined,
      });
    }
    expect(look([period({ succeeded: 200 }, { failed: 5 })], { isPaused: true }).status).toBe('ROLLED_BACK');
  });

  test('no stage passes while the new version refuses inputs that the live one takes', () => {
    expect(look([period({ succeeded: 2000 }, {}, { refused: 100 })], { seconds: 1 })).toMatchObject({
      status: 'HELD',
      reason: expect.stringMatching(/^The inputSchema of v2 refused 100 of the 100 inputs meant for it/),
    });
    const [sample, open] = closed({ succeeded: 2000 }, { succeeded: 100 });
    for (const periods of [
      [{ ...sample, refused: 1 }, open],
      [sample, { ...open, refused: 1 }],
    ]) {
      expect(look(periods)).toMatchObject({ finding: 'refuses_inputs', move: 'reject' });
    }
  });

  test('a stage that had no run is not said to have passed', () => {
    const promoted = (first, last) => {
      const periods = [
        period({}, first, { state: 'passed' }),
        period({}, last, { number: 1, stage: 1, state: 'closed' }),
        openPeriod(2, 1, 60_000),
      ];
      const verdict = look(periods, { stages: [5, 50], minRunsPerStage: 0 });
      expect(verdict.status).toBe('PROMOTED');
      return verdict.reason;
    };
    expect(promoted({}, {})).toMatch(/^Nothing was checked/);
    expect(promoted({}, { succeeded: 3 })).toMatch(/^1 of 2 stages ended on time alone/);
    expect(promoted({ succeeded: 1 }, { succeeded: 3 })).toMatch(/^Every stage passed/);
  });

  test('maxFailureRate rolls back on less evidence, unless the live version is over it too', () => {
    const periods = [period({ succeeded: 99, failed: 1 }, { succeeded: 90, failed: 10 })];
    expect(look(periods).status).toBe('RUNNING');
    expect(look(periods, { maxFailureRate: 0.05 })).toMatchObject({ finding: 'over_limit' });
    expect(look(periods, { maxFailureRate: 0.005 })).toMatchObject({ finding: 'both_failing' });
  });
});

describe('simulated deployments', () => {
  const live = { failureRate: 0.02 };
  const against = (candidate, count, more = {}) =>
    simulateDeployments({ runsPerSecond: 10, live, candidate, ...more }, count);

  test('an equally good version is promoted', () => {
    expect(against(live, 200).promoted).toBeGreaterThanOrEqual(0.99);
  });

  test('a worse version is rolled back soon', () => {
    expect(against({ failureRate: 1 }, 200).medianRuns).toBeLessThanOrEqual(5);
    expect(against({ failureRate: 0.3 }, 200).medianRuns).toBeLessThanOrEqual(20);
    expect(against({ failureRate: 0.12 }, 200).rolledBack).toBeGreaterThanOrEqual(0.95);
  });

  test('failing sooner than the live version is no fault', () => {
    const slow = { live: { ...live, failsInMs: 120_000 }, runsPerSecond: 40 };
    expect(against(live, 30, slow).promoted).toBe(1);
  });

  test('successes that end first do not promote a version whose failures are slow', () => {
    const plan = { stages: [50], minStageSeconds: 0 };
    expect(against({ failureRate: 0.3, failsInMs: 120_000 }, 30, { plan }).rolledBack).toBe(1);
  });

  test.each([
    ['at the first stage', 20, 3600],
    ['at 100%', 200, 400],
  ])('an outage %s holds, and the deployment goes on after it', (_, from, to) => {
    const both = {
      failureRate: ({ seconds }) => (seconds > from && seconds < to ? 1 : 0.02),
      failsInMs: 7000,
    };
    const scenario = { runsPerSecond: 40, live: both, candidate: both };
    for (let seed = 1; seed <= 5; seed++) {
      const during = simulateDeployment({ ...scenario, stopAfterSeconds: to }, seed);
      expect(during.finding).toBe('both_failing');
      expect(during.periods.length).toBeLessThan(9);
      expect(simulateDeployment(scenario, seed).status).toBe('PROMOTED');
    }
  });

  test('a version that breaks during the 100% stage is rolled back', () => {
    const candidate = { failureRate: ({ seconds }) => (seconds > 200 ? 0.5 : 0.02) };
    expect(against(candidate, 20, { runsPerSecond: 40 }).rolledBack).toBe(1);
  });

  test('a version that fails only under all the traffic is rolled back', () => {
    const candidate = { failureRate: ({ percent }) => (percent === 100 ? 0.5 : 0.02) };
    expect(simulateDeployment({ runsPerSecond: 40, live, candidate }, 1).finding).toBe(
      'fails_at_full_traffic',
    );
  });
});
