// Schedulers share cron's look and not its meaning, and people paste expressions from one into another.
//
//   Dialect      Fields                    Weekday 1   `*/2` weekdays   Both day fields set
//   Vixie cron   five                      Monday      from Sunday      either, but both if one begins with `*`
//   Jenkins      five                      Monday      from Sunday      both
//   Spring       seconds, five             Monday      from Monday      both
//   Azure        seconds, five             Monday      from Sunday      both
//   Quartz       seconds, five, any year   Sunday      from Sunday      refused: one must be `?`
//   EventBridge  five, year                Sunday      from Sunday      refused: one must be `?`

export interface Misreading {
  /** Follows the name of the `cron` setting, and says what to write. */
  message: string;
  /** No dialect reads the expression as croner does, so croner's times cannot be what was meant. */
  isCertain: boolean;
}

interface Fields {
  second?: string;
  minute: string;
  hour: string;
  day: string;
  month: string;
  weekday: string;
}

const WEEKDAYS = ['SUN', 'MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT'];
/** The number that a dialect gives Sunday, and the weekday at which its `*` begins. */
const UNIX = { sunday: 0, firstDay: 0 };
const SPRING = { sunday: 0, firstDay: 1 };
const QUARTZ = { sunday: 1, firstDay: 0 };

const isAny = (field: string) => field === '*' || field === '?';

/** One item of a weekday list, such as `2-6`, `6L` or `3#2`, in the names that every dialect reads alike. */
function namedWeekdays(item: string, { sunday, firstDay }: typeof UNIX): string {
  if (item === 'L') return 'SAT';
  const parts = /^(\*|\d|[A-Z]{3})(?:-(\d|[A-Z]{3}))?(?:\/([1-7]))?(L|#[1-5L])?$/.exec(item);
  if (!parts || item === '*') return item;
  const [, from = '', to, step, nth = ''] = parts;
  const dayOf = (text: string) => (/\d/.test(text) ? Number(text) - sunday : WEEKDAYS.indexOf(text));
  const first = from === '*' ? firstDay : dayOf(from);
  const end = to ? dayOf(to) : step ? firstDay + 6 : first;
  if (first < 0 || end < 0) return item;
  const last = end < first ? end + 7 : end;
  const names: string[] = [];
  for (let day = first; day <= last; day += Number(step ?? 1)) names.push(WEEKDAYS[day % 7]!);
  if (!step && !nth && last > first && last < 7) return `${names[0]}-${names.at(-1)}`;
  return [...new Set(names)].map((name) => name + (nth === 'L' ? '#L' : nth)).join();
}

/** The expression that means here what `fields` mean in the dialect, in quotes. */
function rewritten({ second, minute, hour, day, month, weekday }: Fields, dialect = UNIX): string {
  // croner wants the end of a range that has a step, where the others take `5/15` to run to the field's end.
  const closed = (field: string, last: number) => field.replace(/(^|,)(\w+)\//g, `$1$2-${last}/`);
  const weekdays = weekday.split(',').map((item) => namedWeekdays(item, dialect));
  const five = [closed(minute, 59), closed(hour, 23), closed(day, 31), closed(month, 12), weekdays.join()];
  const all = second === undefined || second === '0' ? five : [closed(second, 59), ...five];
  return `"${all.join(' ').replaceAll('?', '*')}"`;
}

function fieldsOf(parts: string[]): Fields {
  const [minute = '', hour = '', day = '', month = '', weekday = ''] = parts.slice(-5);
  return { second: parts.at(-6), minute, hour, day, month, weekday };
}

function withYear(parts: string[], name: string): Misreading {
  const advice = `write ${rewritten(fieldsOf(parts.slice(0, -1)), QUARTZ)}`;
  const limit = parts.at(-1) === '*' ? '' : '. A schedule cannot be limited to some years';
  return { message: `is written as for ${name}, with the year last; ${advice}${limit}`, isCertain: true };
}

function ambiguityOf(fields: Fields, saysWhichDays: boolean): string | undefined {
  const { second, minute, hour, day, month, weekday } = fields;
  if ([second, minute, hour, month].join().includes('?')) {
    return `has a ? outside the two day fields; write ${rewritten(fields)}`;
  }
  const [here, spring, quartz] = [UNIX, SPRING, QUARTZ].map((dialect) => rewritten(fields, dialect));
  // Quartz and EventBridge need a `?`, and have no weekday 0.
  if (day === '?' && !weekday.includes('0') && here !== quartz) {
    return `numbers its weekdays, and 1 is Sunday in Quartz and EventBridge but Monday elsewhere; write ${quartz} for the first, or ${here} for the second`;
  }
  if (second !== undefined && weekday.includes('*/') && weekday !== '*/1' && here !== spring) {
    return `steps through the week, which begins on Monday in Spring but on Sunday elsewhere; write ${spring} for the first, or ${here} for the second`;
  }
  if (!isAny(day) && !isAny(weekday) && !weekday.startsWith('+') && !saysWhichDays) {
    return 'sets both a day of the month and a weekday, and schedulers differ on whether one match is enough; add "days: both" to need both, or "days: either"';
  }
  return undefined;
}

/** What is wrong with an expression that belongs to another dialect, or that dialects read differently. */
export function misreadingOf(expression: string, saysWhichDays: boolean): Misreading | undefined {
  const parts = expression
    .trim()
    .toUpperCase()
    .replace(/^CRON\((.*)\)$/, '$1')
    .split(/\s+/);
  if (parts.length === 6 && (parts[2] === '?' || parts[4] === '?')) return withYear(parts, 'EventBridge');
  if (parts.length === 7 && (parts[3] === '?' || parts[5] === '?')) return withYear(parts, 'Quartz');
  if (parts.length !== 5 && parts.length !== 6) return undefined;
  if (parts.some((part) => /(^|,)H\b/.test(part))) {
    const message =
      'has an H, for which Jenkins picks a number; write the number, such as "17 * * * *" for "H * * * *", or "*/15" for "H/15"';
    return { message, isCertain: true };
  }
  const message = ambiguityOf(fieldsOf(parts), saysWhichDays);
  return message === undefined ? undefined : { message, isCertain: false };
}
