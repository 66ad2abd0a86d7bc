import type { Hole } from '@/lib/core/expression/compiler';
import { toText } from '@/lib/core/expression/value';
import { isJsonObject, type Json } from '@/lib/core/json';
import type { Secrets } from '../step';
import { DISTINCTIVE, Mask, maskFor } from './mask';

const CACHED_MASKS = 200;
const cache = new WeakMap<Secrets, { base: Mask; extended: Map<string, Mask> }>();

function masksOf(secrets: Secrets) {
  let masks = cache.get(secrets);
  if (!masks) {
    const distinctive = Object.entries(secrets).filter(([, value]) => value.length >= DISTINCTIVE);
    masks = { base: new Mask(distinctive.map(([name, value]) => [value, name])), extended: new Map() };
    cache.set(secrets, masks);
  }
  return masks;
}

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

  /** A secret is often saved with the line break that ended its file, which a header cannot carry. */
  trimSecretsIn(text: string): string {
    for (const value of this.filled.keys()) {
      if (typeof value === 'string' && value !== value.trim()) text = text.split(value).join(value.trim());
    }
    return text;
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
    let text = value;
    for (const [part, partName] of this.filled) {
      if (part !== '') text = text.split(toText(part)).join(maskFor(partName));
    }
    return text;
  }

  /** Complete once every hole is filled. */
  mask(): Mask {
    const { base, extended } = masksOf(this.secrets);
    if (this.extra.size === 0) return base;
    const key = JSON.stringify([...this.extra]);
    let mask = extended.get(key);
    if (!mask) {
      if (extended.size >= CACHED_MASKS) extended.clear();
      extended.set(key, (mask = new Mask(this.extra, base)));
    }
    return mask;
  }
}

export function maskOfHole(hole: Hole): string {
  return maskFor(secretsNamedBy(hole)[0] ?? 'value');
}

/** Undoes the percent-encoding of masks in a shown query or form. */
export function readableMasks(encoded: string): string {
  return encoded.replace(/%5Bsecret%3A([\w.-]+)%5D/g, maskFor('$1'));
}
