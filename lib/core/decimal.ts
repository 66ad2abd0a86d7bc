// JSON has one kind of number, written in decimal digits. In memory it is a `number` when JavaScript would write
// the same characters back, a `bigint` when it is a larger integer in plain digits, and otherwise a `Decimal`.

/** Converting digits costs more than linear time, so one number must not be able to stall the process. */
export const MAX_DIGITS = 100_000;
/** In text a number is written out in full, so its exponent must not make a few characters into very many. */
const MAX_EXPONENT = 400;

/** In the message of every RangeError of `parseNumber`. */
export const NUMBER_PAST_LIMIT = 'for a number';

/** A number that a double would write differently: `10.50`, `1.0`, `1e3`, `-0` or `1.123456789012345678`. */
export class Decimal {
  /** While `stringifyJson` runs, this gives what stands in for a numeral. */
  static standIn: ((numeral: string) => string) | undefined;

  /** `numeral` is valid JSON. */
  constructor(readonly numeral: string) {}

  toString(): string {
    return withoutExponent(this.numeral);
  }

  /** Node 20's `JSON.stringify` cannot write raw digits. Used by itself, as in a log, it gets them as text. */
  toJSON(): string {
    return Decimal.standIn?.(this.numeral) ?? this.numeral;
  }
}

export type Numeric = number | bigint | Decimal;

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'number' || typeof value === 'bigint' || value instanceof Decimal;
}

/** Moves the point, and keeps every digit: `1.50e1` is `15.0`. */
export function withoutExponent(numeral: string): string {
  if (!/e/i.test(numeral)) return numeral;
  const [, sign, whole = '', fraction = '', exponent] = /^(-?)(\d+)\.?(\d*)e(.+)$/i.exec(numeral)!;
  const point = whole.length + Number(exponent);
  const digits = whole + fraction;
  if (point <= 0) return `${sign}0.${'0'.repeat(-point)}${digits}`;
  const integer = digits.slice(0, point).padEnd(point, '0');
  const rest = digits.slice(point);
  return `${sign}${integer.replace(/^0+(?=\d)/, '')}${rest && '.'}${rest}`;
}

/** How a number is written in a URL, a form, a header or text. */
export const numberText = (number: Numeric): string => withoutExponent(String(number));

/**
 * Reads a numeral, and keeps its digits. Of what only YAML and CSV allow, `+007`, `.5` and `5.` become `7`, `0.5`
 * and `5`. Throws a RangeError for a number that is past a limit.
 */
export function parseNumber(written: string): Numeric {
  const double = Number(written);
  if (String(double) === written && (Math.abs(double) <= Number.MAX_SAFE_INTEGER || written.includes('e'))) {
    return double;
  }
  if (written.length > MAX_DIGITS)
    throw new RangeError(`it is past the limit of ${MAX_DIGITS} digits ${NUMBER_PAST_LIMIT}`);
  const [, sign, whole, fraction, exponent] = /^\+?(-?)0*(\d*)\.?(\d*)(e.+)?$/i.exec(written)!;
  const numeral = `${sign}${whole || '0'}${fraction && '.'}${fraction}${exponent ?? ''}`;
  if (numeral !== written) return parseNumber(numeral);
  if (!exponent) return whole && !fraction ? BigInt(numeral) : new Decimal(numeral);
  const power = Number(exponent.slice(1));
  if (Number.isFinite(double) && Math.abs(power) <= MAX_EXPONENT) return new Decimal(numeral);
  throw new RangeError(
    `${numeral.slice(0, 30)} is too ${power < 0 ? 'small' : 'large'} ${NUMBER_PAST_LIMIT}`,
  );
}

/** The same text for equal numbers: no exponent, no zeros that end a fraction, and no sign on zero. */
export function canonicalText(number: Numeric): string {
  const text = numberText(number);
  if (!(number instanceof Decimal)) return text;
  let end = text.length;
  if (text.includes('.')) while (text[end - 1] === '0') end--;
  const trimmed = text.slice(0, text[end - 1] === '.' ? end - 1 : end);
  return trimmed === '-0' ? '0' : trimmed;
}

/** The same value in its simplest form: `10.50` is the double 10.5, and `1e21` is a bigint. */
export function simplest(number: Numeric): Numeric {
  if (typeof number === 'bigint' || Number.isSafeInteger(number)) return number;
  const text = canonicalText(number);
  const double = Number(text);
  if (!text.includes('.')) return Number.isSafeInteger(double) ? double : BigInt(text);
  return Number.isFinite(double) && numberText(double) === text ? double : new Decimal(text);
}

export const isWhole = (number: Numeric): boolean => !canonicalText(number).includes('.');

/** By value, to the last digit. */
export function compareNumbers(left: Numeric, right: Numeric): number {
  if (typeof left !== 'object' && typeof left === typeof right) {
    return left < (right as number) ? -1 : Number(left > (right as number));
  }
  const [first, second] = [canonicalText(left), canonicalText(right)];
  if (first === second) return 0;
  const sign = first.startsWith('-') ? -1 : 1;
  if (second.startsWith('-') !== sign < 0) return sign;
  const wholeDigits = (text: string) => `${text}.`.indexOf('.');
  return sign * (Math.sign(wholeDigits(first) - wholeDigits(second)) || (first < second ? -1 : 1));
}
