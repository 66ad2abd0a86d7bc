// JSON has one kind of number, written in decimal. So arithmetic is done on those digits, exactly: 19.99 * 100 is
// 1999, and 0.1 + 0.2 is 0.3. Only a quotient that never ends is rounded, to a double, and so is what is then
// computed from it, so that 10 / 3 * 3 is 10 and not 10.0000000000000005.
import {
  canonicalText,
  compareNumbers,
  Decimal,
  MAX_DIGITS,
  numberText,
  parseNumber,
  simplest,
  type Numeric,
} from '../decimal';
import { spend } from './cost';
import { charged, Fault, Rounded } from './value';

/** `units / 10^scale` */
interface Scaled {
  units: bigint;
  scale: number;
  /** Digits were left off the end. */
  cut?: boolean;
}

/** More than a double holds, so that rounding the quotient once more does no harm. */
const QUOTIENT_DIGITS = 25;

const shifted = (units: bigint, places: number) => units * 10n ** BigInt(places);

/** Work on very long numbers takes more than linear time. */
const spendOnDigits = (digits: number) => spend(10 + digits / 4 + digits ** 2 / 50_000);

function digitsOf(integer: bigint): number {
  const digits = Math.ceil(integer.toString(16).length * Math.log10(16));
  spend(10 + digits);
  return digits;
}

function toScaled(number: Numeric): Scaled {
  if (typeof number === 'bigint') {
    digitsOf(number);
    return { units: number, scale: 0 };
  }
  const [whole = '', fraction = ''] = numberText(number).split('.');
  spendOnDigits(whole.length + fraction.length);
  return { units: BigInt(whole + fraction), scale: fraction.length };
}

const tooLong = () => new Fault(`the result is past the limit of ${MAX_DIGITS} digits`);

export function fromInteger(integer: bigint): Numeric {
  const number = Number(integer);
  if (Number.isSafeInteger(number)) return number;
  if (digitsOf(integer) > MAX_DIGITS) throw tooLong();
  return integer;
}

function fromScaled({ units, scale, cut }: Scaled, approximate = false): Numeric {
  const one = shifted(1n, scale);
  if (!cut && units % one === 0n) return fromInteger(units / one);
  const written = new Decimal(`${units}e-${scale}`);
  if (!cut && !approximate) {
    const exact = simplest(charged(written));
    if (String(exact).length > MAX_DIGITS) throw tooLong();
    return exact;
  }
  const double = Number(written.numeral);
  if (Math.abs(double) >= 2 ** 52) {
    throw new Fault('the result is too large to keep its fraction, and would lose digits');
  }
  if (double === 0) throw new Fault('the result is too small, and would lose its digits');
  return Number.isInteger(double) ? double : new Rounded(String(double));
}

/** `native` serves small integers. `exact` gets both operands as integers of one scale. */
function operation(
  native: (left: number, right: number) => number,
  exact: (left: bigint, right: bigint, scale: number) => Scaled,
) {
  return (left: Numeric, right: Numeric): Numeric => {
    if (Number.isSafeInteger(left) && Number.isSafeInteger(right)) {
      const result = native(left as number, right as number);
      if (Number.isSafeInteger(result)) return result + 0;
    }
    const first = toScaled(left);
    const second = toScaled(right);
    const scale = Math.max(first.scale, second.scale);
    return fromScaled(
      exact(shifted(first.units, scale - first.scale), shifted(second.units, scale - second.scale), scale),
      left instanceof Rounded || right instanceof Rounded,
    );
  };
}

function nonZero(divisor: bigint): bigint {
  if (divisor === 0n) throw new Fault('division by zero');
  return divisor;
}

export const add = operation(
  (left, right) => left + right,
  (left, right, scale) => ({ units: left + right, scale }),
);

export const subtract = operation(
  (left, right) => left - right,
  (left, right, scale) => ({ units: left - right, scale }),
);

export const multiply = operation(
  (left, right) => left * right,
  (left, right, scale) => ({ units: left * right, scale: 2 * scale }),
);

export const divide = operation(
  (left, right) => left / right,
  (left, right) => {
    // A quotient that ends has at most one decimal place for each bit of the divisor.
    const scale = QUOTIENT_DIGITS + 4 * digitsOf(nonZero(right));
    spendOnDigits(scale);
    const dividend = shifted(left, scale);
    return { units: dividend / right, scale, cut: dividend % right !== 0n };
  },
);

export const remainder = operation(
  (left, right) => left % right,
  (left, right, scale) => ({ units: left % nonZero(right), scale }),
);

/** Only the sign changes, so that the refund of 10.50 is -10.50. Zero gains no sign. */
export function negate(number: Numeric): Numeric {
  if (typeof number !== 'object') return number === 0 ? 0 : -number;
  const { numeral } = number;
  const isZero = canonicalText(charged(number)) === '0';
  const negated = numeral.startsWith('-') ? numeral.slice(1) : `${isZero ? '' : '-'}${numeral}`;
  if (negated.length > MAX_DIGITS) throw tooLong();
  return number instanceof Rounded ? new Rounded(negated) : parseNumber(negated);
}

export const absolute = (number: Numeric): Numeric =>
  compareNumbers(charged(number), 0) < 0 ? negate(number) : number;

/** Whether to step away from zero, given the part that is dropped (with its sign) and the size of a step. */
const ROUNDINGS = {
  nearest: (dropped: bigint, step: bigint) => 2n * dropped >= step || -2n * dropped >= step,
  down: (dropped: bigint) => dropped < 0n,
  up: (dropped: bigint) => dropped > 0n,
  towardZero: () => false,
};

export function round(number: Numeric, mode: keyof typeof ROUNDINGS, places = 0): Numeric {
  const { units, scale } = toScaled(number);
  if (scale <= places) return simplest(number);
  const step = shifted(1n, scale - places);
  const away = ROUNDINGS[mode](units % step, step) ? (units < 0n ? -1n : 1n) : 0n;
  return fromScaled({ units: units / step + away, scale: places });
}

export function toFixed(number: Numeric, places: number): string {
  const { units, scale } = toScaled(round(number, 'nearest', places));
  const digits = String(shifted(units < 0n ? -units : units, places - scale)).padStart(places + 1, '0');
  const point = digits.length - places;
  return `${units < 0n ? '-' : ''}${digits.slice(0, point)}${places ? '.' : ''}${digits.slice(point)}`;
}
