// JSON has one kind of number, written in decimal. So arithmetic is done on those digits, exactly, and only a
// result with a fraction is then rounded to a double: 19.99 * 100 is 1999, and 0.1 + 0.2 is 0.3.
import { MAX_DIGITS } from '../json';
import { spend } from './cost';
import { Fault, type Numeric } from './value';

/** `units / 10^scale` */
interface Decimal {
  units: bigint;
  scale: number;
}

/** More than a double holds, so that rounding the quotient once more does no harm. */
const QUOTIENT_DIGITS = 25;

const shifted = (units: bigint, places: number) => units * 10n ** BigInt(places);

function digitsOf(integer: bigint): number {
  const digits = Math.ceil(integer.toString(16).length * Math.log10(16));
  spend(10 + digits);
  return digits;
}

function toDecimal(number: Numeric): Decimal {
  if (typeof number === 'bigint') {
    digitsOf(number);
    return { units: number, scale: 0 };
  }
  const [mantissa = '', exponent = '0'] = String(number).split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  const units = BigInt(whole + fraction);
  const scale = fraction.length - Number(exponent);
  spend(10 + Math.abs(scale) / 4);
  return scale < 0 ? { units: shifted(units, -scale), scale: 0 } : { units, scale };
}

/** From 1e21 up a double is written with an exponent, and makes no claim to exact digits. */
const isApproximate = (number: Numeric) => typeof number === 'number' && Math.abs(number) >= 1e21;

export function fromInteger(integer: bigint): Numeric {
  const number = Number(integer);
  if (Number.isSafeInteger(number)) return number;
  if (digitsOf(integer) > MAX_DIGITS) throw new Fault(`the result is past the limit of ${MAX_DIGITS} digits`);
  return integer;
}

function fromDecimal({ units, scale }: Decimal, approximate: boolean): Numeric {
  const one = shifted(1n, scale);
  if (!approximate && units % one === 0n) return fromInteger(units / one);
  const number = Number(`${units}e-${scale}`);
  if (!Number.isFinite(number)) throw new Fault('the result is too large for a number');
  if (!approximate && Math.abs(number) >= 2 ** 52) {
    throw new Fault('the result is too large to keep its fraction, and would lose digits');
  }
  return number;
}

/** `native` serves small integers. `exact` gets both operands as integers of one scale. */
function operation(
  native: (left: number, right: number) => number,
  exact: (left: bigint, right: bigint, scale: number) => Decimal,
) {
  return (left: Numeric, right: Numeric): Numeric => {
    if (Number.isSafeInteger(left) && Number.isSafeInteger(right)) {
      const result = native(left as number, right as number);
      if (Number.isSafeInteger(result)) return result + 0;
    }
    const first = toDecimal(left);
    const second = toDecimal(right);
    const scale = Math.max(first.scale, second.scale);
    return fromDecimal(
      exact(shifted(first.units, scale - first.scale), shifted(second.units, scale - second.scale), scale),
      isApproximate(left) || isApproximate(right),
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
    const scale = QUOTIENT_DIGITS + digitsOf(right);
    return { units: shifted(left, scale) / nonZero(right), scale };
  },
);

export const remainder = operation(
  (left, right) => left % right,
  (left, right, scale) => ({ units: left % nonZero(right), scale }),
);

/** Whether to step away from zero, given the part that is dropped (with its sign) and the size of a step. */
const ROUNDINGS = {
  nearest: (dropped: bigint, step: bigint) => 2n * dropped >= step || -2n * dropped >= step,
  down: (dropped: bigint) => dropped < 0n,
  up: (dropped: bigint) => dropped > 0n,
  towardZero: () => false,
};

export function round(number: Numeric, mode: keyof typeof ROUNDINGS, places = 0): Numeric {
  const { units, scale } = toDecimal(number);
  if (scale <= places) return number;
  const step = shifted(1n, scale - places);
  const away = ROUNDINGS[mode](units % step, step) ? (units < 0n ? -1n : 1n) : 0n;
  return fromDecimal({ units: units / step + away, scale: places }, false);
}

export function toFixed(number: Numeric, places: number): string {
  const { units, scale } = toDecimal(round(number, 'nearest', places));
  const digits = String(shifted(units < 0n ? -units : units, places - scale)).padStart(places + 1, '0');
  const point = digits.length - places;
  return `${units < 0n ? '-' : ''}${digits.slice(0, point)}${places ? '.' : ''}${digits.slice(point)}`;
}
