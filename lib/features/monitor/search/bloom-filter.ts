import { casesOf } from '@/lib/db/contains-text';

// A Bloom filter here holds every four consecutive characters of some texts, without regard to case. It can say for
// certain that none of those texts holds a phrase.

const FILTER_BITS = 2 ** 14;
const GRAM = 4;
const MULTIPLIERS = [0x9e3779b1, 0x85ebca6b, 0xc2b2ae35];

/** At this share of set bits, a phrase of four characters is a false hit in 3% of filters, and one of five in 0.1%. */
const FULL = 0.3 * FILTER_BITS;

const folded = new Uint16Array(2 ** 16);

/** One value for all spellings of a UTF-16 unit. All halves of surrogate pairs get the same value. */
function fold(unit: number): number {
  if (unit >= 0xd800 && unit <= 0xdfff) return 0xd800;
  return (folded[unit] ||= casesOf(String.fromCharCode(unit))[0]!.charCodeAt(0));
}

function forEachBit(text: string, visit: (bit: number) => void): void {
  let gram = 0;
  for (let index = 0; index < text.length; index++) {
    const unit = fold(text.charCodeAt(index));
    // Each unit takes a byte, so the fifth pushes the first out.
    gram = (gram << 8) | ((unit ^ (unit >> 8)) & 0xff);
    if (index < GRAM - 1) continue;
    const mixed = Math.imul(gram ^ (gram >>> 15), 0x2c1b3c6d);
    for (const multiplier of MULTIPLIERS) visit(Math.imul(mixed ^ (mixed >>> 13), multiplier) >>> 18);
  }
}

/** The bits that are set in every filter of a text that holds `phrase`. A phrase under four characters has none. */
export function bitsOf(phrase: string): number[] {
  const bits = new Set<number>();
  forEachBit(phrase, (bit) => bits.add(bit));
  return [...bits];
}

export class BloomFilter {
  /** Bit `n` is bit `n % 8` of byte `n / 8`, as PostgreSQL's `get_bit` reads it. */
  readonly bytes = new Uint8Array(FILTER_BITS / 8);
  private setBits = 0;

  private readonly set = (bit: number) => {
    const mask = 1 << (bit & 7);
    if (this.bytes[bit >> 3]! & mask) return;
    this.bytes[bit >> 3]! |= mask;
    this.setBits += 1;
  };

  add(text: string): void {
    forEachBit(text, this.set);
  }

  get isFull(): boolean {
    return this.setBits >= FULL;
  }
}
