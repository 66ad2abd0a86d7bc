import type { Hole } from '@/lib/core/expression/compiler';
import { isJsonObject, type Json } from '@/lib/core/json';
import type { Secrets } from '../step';

/** From this length a value is unlikely to occur by chance, so it is masked wherever it appears. */
const DISTINCTIVE = 8;
const CACHED_MASKS = 200;

const maskFor = (name: string) => `[secret:${name}]`;
const escapeRegExp = (text: string) => text.replace(/[^\w]/g, '\\$&');

/** The part of a value's base64 that is the same whatever surrounds it, at each of the three alignments. */
function base64Cores(bytes: Buffer): string[] {
  return [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
}

/** The forms in which a destination may echo a value. */
function spellings(value: string): string[] {
  const bytes = Buffer.from(value);
  const component = encodeURIComponent(bytes.toString());
  const form = new URLSearchParams({ v: value }).toString().slice(2);
  const escaped = JSON.stringify(value).slice(1, -1);
  const encoded = [component, component.replaceAll('%2F', '/'), form, form.replaceAll('+', '%20')];
  const base64 = [
    bytes.toString('base64'),
    ...base64Cores(bytes).filter((core) => core.length >= DISTINCTIVE),
  ];
  return [
    value,
    bytes.toString('latin1'),
    escaped,
    escaped.replaceAll('/', '\\/'),
    value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('"', '&quot;'),
    encodeURI(bytes.toString()),
    ...encoded,
    ...encoded.map((text) => text.replace(/%../g, (hex) => hex.toLowerCase())),
    ...base64,
    ...base64.map((text) => text.replaceAll('+', '-').replaceAll('/', '_')),
  ];
}

/** Replaces secret values, in any of their spellings, with `[secret:NAME]`. */
export class Mask {
  private readonly needles: [spelling: string, mask: string][];
  /** One pass that clears nearly every text. It holds only beginnings, so a long secret cannot overflow it. */
  private readonly suspect: RegExp | undefined;

  constructor(nameByValue: Iterable<readonly [value: string, name: string]>) {
    const needles = new Map<string, string>();
    for (const [value, name] of nameByValue) {
      for (const spelling of [...spellings(value), ...spellings(value.trim())]) {
        if (spelling.trim()) needles.set(spelling, maskFor(name));
      }
    }
    this.needles = [...needles].sort(([a], [b]) => b.length - a.length);
    const beginnings = new Set(this.needles.map(([spelling]) => escapeRegExp(spelling.slice(0, 12))));
    this.suspect = beginnings.size ? new RegExp([...beginnings].join('|')) : undefined;
  }

  text(text: string): string {
    return this.suspect?.test(text) ? this.replace(text, 0) : text;
  }

  /** `source` is the text that `value` was parsed from. Without an escape in it, a clean text is a clean value. */
  parsed(value: Json, source: string): Json {
    return this.suspect && (source.includes('\\') || this.suspect.test(source)) ? this.json(value) : value;
  }

  json(value: Json): Json {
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
    if (!this.suspect?.test(token)) return token;
    return this.replace(token, 0, Math.min(DISTINCTIVE, token.length));
  }

  private replace(text: string, from: number, shortest = 1): string {
    for (let index = from; index < this.needles.length; index++) {
      const [spelling, mask] = this.needles[index]!;
      if (spelling.length < shortest) break;
      if (!text.includes(spelling)) continue;
      return text
        .split(spelling)
        .map((piece) => this.replace(piece, index + 1, shortest))
        .join(mask);
    }
    return text;
  }
}

const masks = new WeakMap<Secrets, Map<string, Mask>>();

/** The secrets that a hole's source names. */
export function secretsNamedBy(hole: Hole): string[] {
  const references = hole.source.matchAll(/\bsecrets\s*(?:\.\??\s*(\w+)|\[\??\s*["']([^"']+)["'])/g);
  return [...references].map((match) => match[1] ?? match[2]!);
}

/** Watches the holes of one request as they are filled, to learn what must be hidden. */
export class SecretUse {
  /** What holes that read secrets gave, and the name to show for each. */
  private readonly filled = new Map<Json, string>();
  /** What this call makes secret beyond the installation's distinctive secrets. */
  private readonly extra = new Map<string, string>();

  constructor(private readonly secrets: Secrets) {}

  readonly onHole = (hole: Hole, value: Json): void => {
    if (!hole.roots.has('secrets')) return;
    const names = secretsNamedBy(hole);
    const name = names[0] ?? 'value';
    this.filled.set(value, name);
    for (const used of names) {
      const secret = this.secrets[used];
      if (secret !== undefined && secret.length < DISTINCTIVE) this.extra.set(secret, used);
    }
    if (value !== this.secrets[name] && typeof value !== 'object') this.hide(String(value), name);
  };

  /** Also hides a value made from a secret, unless it is so short that answers would hold it by chance. */
  hide(value: string, name: string): void {
    if (value.length >= 4 && value !== 'true' && value !== 'false') this.extra.set(value, name);
  }

  /** What to show for a part of the request. The same value comes back when it holds no secret hole. */
  shown(value: Json): Json {
    if (this.filled.size === 0) return value;
    const name = this.filled.get(value);
    if (name !== undefined) return maskFor(name);
    if (Array.isArray(value)) return value.map((item) => this.shown(item));
    if (isJsonObject(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.shown(item)]));
    }
    if (typeof value !== 'string') return value;
    for (const [part, partName] of this.filled) {
      // The mask would miss a secret that was written into this text as part of a list or an object.
      if (typeof part === 'object' && part !== null && /[[{]/.test(value)) return maskFor(partName);
    }
    return value;
  }

  /** Complete once every hole is filled. */
  mask(): Mask {
    let cache = masks.get(this.secrets);
    if (!cache) masks.set(this.secrets, (cache = new Map<string, Mask>()));
    const key = this.extra.size ? JSON.stringify([...this.extra]) : '';
    let mask = cache.get(key);
    if (!mask) {
      if (cache.size >= CACHED_MASKS) cache.clear();
      const distinctive = Object.entries(this.secrets)
        .filter(([, value]) => value.length >= DISTINCTIVE)
        .map(([name, value]) => [value, name] as const);
      cache.set(key, (mask = new Mask([...this.extra, ...distinctive])));
    }
    return mask;
  }
}

export function maskOfHole(hole: Hole): string {
  return maskFor(secretsNamedBy(hole)[0] ?? 'value');
}
