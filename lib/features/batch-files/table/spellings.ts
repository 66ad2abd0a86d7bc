// Numbers and dates are each spelled in two ways, and some cells make sense in both: `1,234` and `03/04/2027`.

/** `read` gives a cell in its plain form, or undefined if the cell is not spelled in that way. */
export interface Spelling<Choice extends string> {
  option: 'decimal' | 'dateOrder';
  choices: readonly [Choice, Choice];
  read(cell: string, choice: Choice): string | undefined;
  /** What the user must say about a cell that both choices read. */
  request: string;
}

/** Groups are thousands, or lakhs as in `1,23,456`. */
const numeralPattern = (group: string, mark: string) =>
  new RegExp(
    `^([+-]?)(\\d*|[1-9]\\d{0,2}(?:${group}\\d{3})+|[1-9]\\d?(?:${group}\\d{2})+${group}\\d{3})(?:${mark}(\\d+))?(e[+-]?\\d{1,2})?$`,
    'i',
  );
const NUMERALS = { point: numeralPattern("[,'’\\s]", '\\.'), comma: numeralPattern("[.'’\\s]", ',') };
const LONGEST_NUMERAL = 1000;

/** With ASCII digits, and with a leading minus for the accountants' `(5)` and `5-`. */
const withPlainSigns = (cell: string) =>
  cell
    .replace(/[\uFF0B-\uFF19]/g, (fullWidth) => fullWidth.normalize('NFKC'))
    .replace('\u2212', '-')
    .replace(/^\((.+)\)$|^(.+)-$/, '-$1$2');

export const NUMBERS: Spelling<'point' | 'comma'> = {
  option: 'decimal',
  choices: ['point', 'comma'],
  request: 'Say whether the decimal mark is a point or a comma',
  read(cell, mark) {
    if (cell.length > LONGEST_NUMERAL) return undefined;
    const [, sign, whole = '', fraction, exponent = ''] = NUMERALS[mark].exec(withPlainSigns(cell)) ?? [];
    if (!whole && !fraction) return undefined;
    return `${sign}${whole.replace(/\D/g, '')}${fraction ? `.${fraction}` : ''}${exponent}`;
  },
};

const CURRENCY_SIGN = /(?<=^[-\u2212(]?)\p{Sc}\s?|\s?\p{Sc}(?=\)?$)/u;

/** A currency format puts one sign in every cell of its column. Signs that differ are data, and must not be lost. */
export function shareCurrencySign(cells: string[]): boolean {
  const signOf = (cell = '') => CURRENCY_SIGN.exec(cell)?.[0].trim();
  const sign = signOf(cells[0]);
  return sign !== undefined && cells.every((cell) => signOf(cell) === sign);
}

export const AMOUNTS: typeof NUMBERS = {
  ...NUMBERS,
  read: (cell, mark) => NUMBERS.read(cell.replace(CURRENCY_SIGN, ''), mark),
};

const MONTHS = 'january february march april may june july august september october november december'.split(
  ' ',
);

const monthOf = (word: string) =>
  /^\d\d?$/.test(word)
    ? Number(word)
    : MONTHS.findIndex((name) => word.length > 2 && name.startsWith(word)) + 1;

function isoDate(year: string, month: string, day: string): string | undefined {
  if (!/^\d{4}$/.test(year) || !/^\d\d?$/.test(day)) return undefined;
  const text = `${year}-${String(monthOf(month)).padStart(2, '0')}-${day.padStart(2, '0')}`;
  // JavaScript would turn 30 February into a day in March.
  return new Date(text).getUTCDate() === Number(day) ? text : undefined;
}

/** Three parts, and perhaps the midnight that databases and spreadsheets add to a day. */
const DATE = /^(\w{1,9})[-/., ]{1,2}(\w{1,9})[-/., ]{1,2}(\d{1,4})(?:[ t]0?0:00(?::00)?)?$/;

export const DATES: Spelling<'day-first' | 'month-first'> = {
  option: 'dateOrder',
  choices: ['day-first', 'month-first'],
  request: 'Say whether the day or the month comes first',
  read(cell, order) {
    const [, first = '', second = '', third = ''] = DATE.exec(cell.toLowerCase()) ?? [];
    if (/^\d{4}$/.test(first)) return isoDate(first, second, third);
    const monthIsFirst = /^\D/.test(first) || (order === 'month-first' && /^\d/.test(second));
    return monthIsFirst ? isoDate(third, first, second) : isoDate(third, second, first);
  },
};

const WITH_TIME = /^(.{6,20}?)(?:,? |T)(\d\d?):([0-5]\d)(:[0-5]\d(?:\.\d{1,9})?)?(?: ?([ap])m)?$/i;
const WITH_ZONE = /^\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+)$/i;

/** A time that has a zone is left as it is. Any other becomes `2027-01-31T09:30:00`, and still needs a zone. */
export const DATE_TIMES: typeof DATES = {
  ...DATES,
  read(cell, order) {
    if (WITH_ZONE.test(cell)) return cell;
    const [, date = cell, hour = '0', minute = '00', seconds = ':00', half] = WITH_TIME.exec(cell) ?? [];
    const day = DATES.read(date, order);
    if (!day || Number(hour) > (half ? 12 : 23)) return undefined;
    const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : hour;
    return `${day}T${String(hours).padStart(2, '0')}:${minute}${seconds}`;
  },
};

export const hasZone = (time: string) => WITH_ZONE.test(time);
