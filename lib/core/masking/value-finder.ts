import { formsOf, isPlain, spellBackward, spellForward } from './spellings';

/** A value to hide, and what is shown in its place. */
export type HiddenValue = readonly [value: string, marker: string];

export interface Occurrence {
  start: number;
  end: number;
  hidden: HiddenValue;
}

/** A form of a value, filed under the four characters at `offset`. */
interface Entry {
  form: string;
  offset: number;
  hidden: HiddenValue;
}

/** A form that is shorter than this is looked up whole. */
export const ANCHOR_LENGTH = 4;
/** Bounds the work at each place in a text. What spells this much of a value counts, whatever follows. */
const ENOUGH = 256;
const FILTER_WORDS = 256;
/** What `shorten` and `shortenBody` put where they cut a text. */
const CUT = '…';

/** The low bytes of the last four characters. */
const roll = (window: number, code: number) => (window << 8) | (code & 0xff);
const hashOf = (window: number) => Math.imul(window, 0x9e3779b1) >> 2;

function match({ form, offset, hidden }: Entry, text: string, at: number): Occurrence | undefined {
  const exactStart = at - offset;
  if (exactStart >= 0 && text.startsWith(form, exactStart)) {
    return { start: exactStart, end: exactStart + form.length, hidden };
  }
  const { inForm, inText: end } = spellForward(form, offset, text, at);
  const wasCut = text[end] === CUT && inForm >= offset + ANCHOR_LENGTH;
  if (inForm < form.length && inForm < ENOUGH && !wasCut) return undefined;
  const start = spellBackward(form.slice(0, offset), text, at);
  return start === undefined ? undefined : { start, end, hidden };
}

/**
 * Finds values in a text, in any of their spellings, in one pass however many there are. It compiles no pattern
 * for a value: that would cost more than a whole run, and many runs bring a token or a cookie of their own.
 */
export class ValueFinder {
  private readonly values = new Set<string>();
  private readonly entries = new Map<number, Entry[]>();
  /** One bit for each anchor's hash, which clears nearly every place in a text without a look-up. */
  private readonly filter = new Int32Array(FILTER_WORDS);
  private readonly shortForms = new Map<string, HiddenValue>();
  private readonly shortBeginnings = new Set<number>();

  add(hidden: HiddenValue): void {
    const [value] = hidden;
    if (this.values.has(value) || !value.trim()) return;
    this.values.add(value);
    for (const form of formsOf(value)) {
      if (form.length < ANCHOR_LENGTH) this.fileShort(form, hidden);
      else this.file(form, hidden);
    }
  }

  /** Adds to `found`, in no particular order. */
  find(text: string, found: Occurrence[]): void {
    if (this.shortForms.size > 0) this.findShort(text, found);
    const { filter } = this;
    let lastEnds: Map<Entry, number> | undefined;
    for (let index = 0, window = 0; index < text.length; index++) {
      window = roll(window, text.charCodeAt(index));
      const hash = hashOf(window);
      if (!(filter[(hash >>> 22) & 0xff]! & (1 << (hash >>> 17)))) continue;
      const at = index + 1 - ANCHOR_LENGTH;
      for (const entry of this.entries.get(hash) ?? []) {
        // A value that repeats itself would otherwise be matched again from each of its characters.
        if (at < (lastEnds?.get(entry) ?? 0)) continue;
        const occurrence = match(entry, text, at);
        if (!occurrence) continue;
        found.push(occurrence);
        (lastEnds ??= new Map()).set(entry, occurrence.end);
      }
    }
  }

  private findShort(text: string, found: Occurrence[]): void {
    for (let start = 0; start < text.length; start++) {
      if (!this.shortBeginnings.has(text.charCodeAt(start))) continue;
      for (let end = start + 1; end < start + ANCHOR_LENGTH && end <= text.length; end++) {
        const hidden = this.shortForms.get(text.slice(start, end));
        if (hidden) found.push({ start, end, hidden });
      }
    }
  }

  private fileShort(form: string, hidden: HiddenValue): void {
    this.shortForms.set(form, hidden);
    this.shortBeginnings.add(form.charCodeAt(0));
  }

  /**
   * Files a form under its least used anchor, since tokens of one issuer begin alike. Letters and digits are preferred,
   * because they are never escaped.
   */
  private file(form: string, hidden: HiddenValue): void {
    let best = { offset: 0, hash: 0, cost: Infinity };
    const length = Math.min(form.length, 16 * ENOUGH);
    for (let index = 0, window = 0, plainRun = 0; index < length && best.cost > 0; index++) {
      const code = form.charCodeAt(index);
      window = roll(window, code);
      plainRun = isPlain(code) ? plainRun + 1 : 0;
      if (index + 1 < ANCHOR_LENGTH) continue;
      const hash = hashOf(window);
      const cost = (this.entries.get(hash)?.length ?? 0) + (plainRun >= ANCHOR_LENGTH ? 0 : 2 ** 30);
      if (cost < best.cost) best = { offset: index + 1 - ANCHOR_LENGTH, hash, cost };
    }
    const { offset, hash } = best;
    this.filter[(hash >>> 22) & 0xff]! |= 1 << (hash >>> 17);
    const sharing = this.entries.get(hash);
    if (sharing) sharing.push({ form, offset, hidden });
    else this.entries.set(hash, [{ form, offset, hidden }]);
  }
}
