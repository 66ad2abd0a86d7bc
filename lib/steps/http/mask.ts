import { isJsonObject, type Json } from '@/lib/core/json';

/** From this length a value is unlikely to occur by chance, so it is masked wherever it appears. */
export const DISTINCTIVE = 8;
/** V8 refuses a very long pattern, so a long secret is matched piece by piece. */
const PIECE = 256;

export const maskFor = (name: string) => `[secret:${name}]`;

interface Needle {
  characters: string[];
  mask: string;
  pattern?: RegExp;
}

const literal = (text: string) => text.replace(/\W/g, '\\$&');
const hexInAnyCase = (code: number, digits: number) =>
  code
    .toString(16)
    .padStart(digits, '0')
    .replace(/[a-f]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);

/** Servers differ in which characters they escape and how, so each one may come back in any form. */
function anySpelling(character: string): string {
  if (/[a-z\d]/i.test(character)) return character;
  const bytes = Buffer.from(character);
  const spellings = new Set([
    [...bytes].map((byte) => `%(?:25)?${hexInAnyCase(byte, 2)}`).join(''),
    character.replace(/[^]/g, (unit) => `\\\\u${hexInAnyCase(unit.charCodeAt(0), 4)}`),
    '&#?\\w{2,8};',
    literal(character === '/' ? '\\/' : JSON.stringify(character).slice(1, -1)),
    literal(character === ' ' ? '+' : bytes.toString('latin1')),
    literal(character),
  ]);
  return `(?:${[...spellings].join('|')})`;
}

function patternOf(characters: string[]): string {
  const pattern = characters.map(anySpelling).join('');
  // A placeholder such as "x" is masked only as a word of its own, or no answer would stay readable.
  return characters.length < 4 ? `(?<![A-Za-z\\d])${pattern}(?![A-Za-z\\d])` : pattern;
}

/** The value's base64, and the part of it that survives at each alignment inside a longer text. */
function base64Forms(value: string): string[] {
  const bytes = Buffer.from(value);
  const cores = [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  return [bytes.toString('base64'), ...cores.filter((core) => core.length >= DISTINCTIVE)].flatMap((form) => [
    form,
    form.replaceAll('+', '-').replaceAll('/', '_'),
  ]);
}

function piecesOf(text: string): string[][] {
  const characters = [...text];
  const count = Math.ceil(characters.length / PIECE);
  const edge = (index: number) => Math.floor((index * characters.length) / count);
  return Array.from({ length: count }, (_, index) => characters.slice(edge(index), edge(index + 1)));
}

/** Never looks inside a mask that it has just written. */
function replaceAll(text: string, needles: Needle[]): string {
  const [longest, ...others] = needles
    .filter((needle) => (needle.pattern ??= new RegExp(patternOf(needle.characters))).test(text))
    .sort((a, b) => b.characters.length - a.characters.length);
  if (!longest) return text;
  return text
    .split(longest.pattern!)
    .map((piece) => replaceAll(piece, others))
    .join(longest.mask);
}

/** Replaces secret values, in any of their spellings, with `[secret:NAME]`. */
export class Mask {
  private readonly own: Needle[] = [];
  /** The needles' beginnings: one pass that clears nearly every text. */
  private readonly beginnings: RegExp | undefined;

  /** `base` is shared, so that a value of one call alone does not cost as much as all the secrets. */
  constructor(
    nameByValue: Iterable<readonly [value: string, name: string]>,
    private readonly base?: Mask,
  ) {
    for (const [value, name] of nameByValue) {
      const trimmed = value.trim();
      if (!trimmed) continue;
      for (const form of new Set([trimmed, ...base64Forms(value), ...base64Forms(trimmed)])) {
        for (const characters of piecesOf(form)) this.own.push({ characters, mask: maskFor(name) });
      }
    }
    const beginnings = new Set(this.own.map(({ characters }) => patternOf(characters.slice(0, 12))));
    this.beginnings = beginnings.size ? new RegExp([...beginnings].join('|')) : undefined;
  }

  text(text: string): string {
    return this.suspects(text) ? replaceAll(text, this.needles()) : text;
  }

  /** `source` is the text that `value` was parsed from. Without an escape in it, a clean text is a clean value. */
  parsed(value: Json, source: string): Json {
    const mayBeEscaped = (this.beginnings ?? this.base) && source.includes('\\');
    return mayBeEscaped || this.suspects(source) ? this.json(value) : value;
  }

  private suspects(text: string): boolean {
    return Boolean(this.beginnings?.test(text) || this.base?.suspects(text));
  }

  private needles(): Needle[] {
    return this.base ? [...this.own, ...this.base.needles()] : this.own;
  }

  private json(value: Json): Json {
    if (typeof value === 'string') return this.text(value);
    if (Array.isArray(value)) return value.map((item) => this.json(item));
    if (isJsonObject(value)) {
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [this.token(key), this.json(item)]),
      );
    }
    if (typeof value !== 'number' && typeof value !== 'bigint') return value;
    const digits = String(value);
    const masked = this.token(digits);
    return masked === digits ? value : masked;
  }

  /** A key or a number. A short secret inside one is chance, and masking it would break the answer's shape. */
  private token(token: string): string {
    if (!this.suspects(token)) return token;
    const shortest = Math.min(DISTINCTIVE, token.length);
    return replaceAll(
      token,
      this.needles().filter(({ characters }) => characters.length >= shortest),
    );
  }
}
