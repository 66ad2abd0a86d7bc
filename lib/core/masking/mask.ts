import { isJsonObject, type Json, type JsonObject, stringifyJson } from '../json';
import type { Stepwise } from '../stepwise';
import { MARKER, secretMarker } from './marker';
import { DISTINCTIVE, isPlain } from './spellings';
import { isManySteps } from './step-size';
import { ANCHOR_LENGTH, type HiddenValue, type Occurrence, ValueFinder } from './value-finder';

export type { HiddenValue };

/** Collects the values that masking came across. */
export type Found = Map<string, string>;

type Counts = (occurrence: Occurrence, text: string) => boolean;

/** A value such as "x" is masked only as a word of its own, or nothing would stay readable. */
const countsInText: Counts = ({ start, end }, text) =>
  end - start >= ANCHOR_LENGTH || !(isPlain(text.charCodeAt(start - 1)) || isPlain(text.charCodeAt(end)));

/** A short value inside a key or a number is chance, and masking it would break the data's shape. */
const countsInToken: Counts = ({ start, end }, token) => end - start >= Math.min(DISTINCTIVE, token.length);

/** A secret whose value is "secret" must not break a marker that is there already. */
function outsideMarkers(occurrences: Occurrence[], text: string): Occurrence[] {
  const markers = text.matchAll(new RegExp(MARKER, 'g'));
  let next = markers.next().value;
  return occurrences.filter(({ start, end }) => {
    while (next && next.index + next[0].length <= start) next = markers.next().value;
    return !next || start < next.index || end > next.index + next[0].length;
  });
}

/** `withItems` and `withEntries` return the original if nothing in it has changed. */
const withItems = (list: Json[], items: Json[]) =>
  items.every((item, index) => item === list[index]) ? list : items;

function withEntries(object: JsonObject, entries: (readonly [string, Json])[]): JsonObject {
  const isSame = entries.every(([key, item]) => Object.hasOwn(object, key) && object[key] === item);
  return isSame ? object : Object.fromEntries(entries);
}

/** Replaces the values that it knows, in any of their spellings, with their markers. */
export class Mask {
  private finder: ValueFinder | undefined;
  /** JSON doubles a value's own backslashes, which can hide a spelling of it from a search. */
  private knowsBackslash = false;

  /** `base` knows more values, and is shared. It is a function because the installation's secrets change. */
  constructor(
    values: Iterable<HiddenValue> = [],
    private readonly base?: () => Mask,
  ) {
    this.learn(values);
  }

  learn(values: Iterable<HiddenValue>): void {
    for (const hidden of values) {
      (this.finder ??= new ValueFinder()).add(hidden);
      this.knowsBackslash ||= hidden[0].includes('\\');
    }
  }

  /** A quick test of a value's JSON. If it is false, masking would leave the value as it is. */
  mayChange(text: string): boolean {
    if (this.base?.().mayChange(text) || (this.knowsBackslash && text.includes('\\'))) return true;
    const occurrences: Occurrence[] = [];
    this.finder?.find(text, occurrences);
    return occurrences.length > 0;
  }

  valuesIn(text: string): HiddenValue[] {
    return this.occurrencesIn(text).map(({ hidden }) => hidden);
  }

  text(text: string, found?: Found): string {
    return this.replace(text, countsInText, found);
  }

  /** Whatever holds nothing to hide comes back as the same object. */
  json(value: Json, found?: Found): Json {
    if (typeof value === 'string') return this.text(value, found);
    if (value === null || typeof value === 'boolean') return value;
    if (Array.isArray(value))
      return withItems(
        value,
        value.map((item) => this.json(item, found)),
      );
    if (isJsonObject(value)) {
      const entries = Object.entries(value).map(
        ([key, item]) => [this.replace(key, countsInToken, found), this.json(item, found)] as const,
      );
      return withEntries(value, entries);
    }
    const digits = stringifyJson(value);
    const masked = this.replace(digits, countsInToken, found);
    return masked === digits ? value : masked;
  }

  *jsonStepwise(value: Json, found?: Found): Stepwise<Json> {
    yield;
    if (!isManySteps(value)) return this.json(value, found);
    if (Array.isArray(value)) {
      const items: Json[] = [];
      for (const item of value) items.push(yield* this.jsonStepwise(item, found));
      return withItems(value, items);
    }
    const entries: [string, Json][] = [];
    for (const key of Object.keys(value))
      entries.push([this.replace(key, countsInToken, found), yield* this.jsonStepwise(value[key]!, found)]);
    return withEntries(value, entries);
  }

  *learnStepwise(values: Iterable<HiddenValue>): Stepwise<void> {
    for (const hidden of values) {
      this.learn([hidden]);
      yield;
    }
  }

  private occurrencesIn(text: string): Occurrence[] {
    const occurrences = this.base?.().occurrencesIn(text) ?? [];
    this.finder?.find(text, occurrences);
    return occurrences;
  }

  /** Values that overlap get one marker, that of the first and longest. */
  private replace(text: string, counts: Counts, found: Found | undefined): string {
    const all = this.occurrencesIn(text);
    if (all.length === 0) return text;
    const occurrences = all
      .filter((occurrence) => counts(occurrence, text))
      .sort((a, b) => a.start - b.start || b.end - a.end);
    let masked = '';
    let copied = 0;
    for (const { start, end, hidden } of outsideMarkers(occurrences, text)) {
      const [value, marker] = hidden;
      if (start >= copied) masked += text.slice(copied, start) + marker;
      copied = Math.max(copied, end);
      if (!found?.has(value)) found?.set(value, marker);
    }
    return masked + text.slice(copied);
  }
}

const secretMasks = new WeakMap<object, Mask>();

/** The mask of the installation's secrets. A short secret is hidden only around the calls that read it. */
export function maskOfSecrets(secrets: Readonly<Record<string, string>>): Mask {
  let mask = secretMasks.get(secrets);
  if (!mask) {
    const distinctive = Object.entries(secrets).filter(([, value]) => value.length >= DISTINCTIVE);
    mask = new Mask(distinctive.map(([name, value]) => [value, secretMarker(name)]));
    secretMasks.set(secrets, mask);
  }
  return mask;
}
