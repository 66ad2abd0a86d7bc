import { Cron } from 'croner';

export interface Schedule {
  /** Null when it never fires again. */
  nextAfter(time: Date): Date | null;
  /** The last firing at or before `time`. */
  latestBy(time: Date): Date | undefined;
  describe(): string;
}

/** Throws for a bad expression. `days` says which of the two day fields must match, where both are set. */
export function parseSchedule(expression: string, timezone: string, days?: 'both' | 'either'): Schedule {
  // croner would take a date as a single firing.
  if (expression.includes(':')) throw new Error('it has five fields, such as 30 2 * * * for 02:30 each day');
  // By default "30 1,13 * * *" would fire twice at 01:30 when the clocks go back.
  const cron = new Cron(expression, {
    timezone,
    mode: '5-or-6-parts',
    fixedTimeRule: 'no-wildcard',
    domAndDow: days === 'both',
  });
  return {
    nextAfter: (time) => cron.nextRun(time),
    latestBy: (time) => cron.previousRuns(1, new Date(Math.floor(time.getTime() / 1000) * 1000 + 1000))[0],
    describe: () => cron.describe()?.replace(/\.$/, '') ?? expression,
  };
}
