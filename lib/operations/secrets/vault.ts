import { type Json, parseJson, stringifyJson } from '@/lib/core/json';
import { mayHoldCredentials } from '@/lib/core/masking/credentials';
import { type Found, type HiddenValue, Mask } from '@/lib/core/masking/mask';
import { PLACEHOLDER } from '@/lib/core/masking/placeholder';
import {
  learnCredentials,
  maskRecord,
  type Original,
  originalsOf,
  putBack,
} from '@/lib/core/masking/records';
import type { NewRun } from '@/lib/db/engine/insert-runs';
import type { DataKeys } from './data-keys';

/** What a record's `sealed` holds once it is decrypted. It is stored, so it is part of the data format. */
interface SealedContent {
  originals: Original[];
  /** Whoever opens the record goes on hiding these: a worker that takes the run up, a child or a parent. */
  hidden: HiddenValue[];
  /** Some of the record's placeholders may have no original. */
  lost?: true;
}

type Stored<Record> = Record & { sealed?: string };

/**
 * The boundary between one run's real data and the database. A record (the run's start, a journal event, mail) is
 * stored masked, so whatever reads the database for people needs no rule of its own. What masking changed is kept
 * encrypted in the record's `sealed`, and only `open` brings it back.
 */
export class Vault {
  readonly mask: Mask;
  /** A record that it has sealed or opened differs from its stored form. */
  hasMasked = false;
  /** A record could not be opened, so the run's data holds placeholders that must not be used. */
  hasLostOriginals = false;

  constructor(
    private readonly keys: DataKeys,
    secrets: () => Mask,
  ) {
    this.mask = new Mask([], secrets);
  }

  /** Notes the credentials in records whose data is about to be copied elsewhere. */
  learn(records: object[]): void {
    for (const record of records) learnCredentials(record, this.mask);
  }

  /** The record as it is stored. */
  seal<Record extends object>(record: Record): Stored<Record> {
    const text = stringifyJson(record);
    if (mayHoldCredentials(text)) learnCredentials(record, this.mask);
    return this.sealKnown(record, text);
  }

  /** The stored form of one commit's events, as JSON. A credential in a later one is hidden in the earlier ones too. */
  sealEvents(events: object[]): string {
    const text = stringifyJson(events);
    if (mayHoldCredentials(text)) this.learn(events);
    if (!this.maySeal(text)) return text;
    return stringifyJson(events.map((event) => this.sealKnown(event, stringifyJson(event))));
  }

  /** The columns that hold a new run's data. `inputText` is the input's JSON. */
  sealStart(
    start: { input: Json; item?: Json },
    inputText: string,
  ): Pick<NewRun, 'inputText' | 'itemText' | 'sealed'> {
    const itemText = start.item === undefined ? undefined : stringifyJson(start.item);
    const text = `${inputText} ${itemText ?? ''}`;
    if (mayHoldCredentials(text)) learnCredentials(start, this.mask);
    const { input, item, sealed } = this.sealKnown(start, text);
    if (!sealed) return { inputText, itemText };
    return { inputText: stringifyJson(input), itemText: itemText && stringifyJson(item), sealed };
  }

  /** For what is stored only to be shown, and so keeps no original. The same object if it holds nothing to hide. */
  show<Record extends object>(record: Record): Record {
    const text = stringifyJson(record);
    if (mayHoldCredentials(text)) learnCredentials(record, this.mask);
    const shown = this.mask.mayChange(text) ? maskRecord(record, this.mask) : record;
    this.hasMasked ||= shown !== record;
    return shown;
  }

  /** Turns a record that was just parsed back into the real one. */
  open<Record extends object>(record: Stored<Record>): Record {
    const originals = this.recall(record.sealed);
    if (!originals) return record;
    delete record.sealed;
    putBack(record, originals);
    return record;
  }

  /** Goes on hiding what a record hid, and gives its originals. */
  recall(sealed: string | undefined): Original[] | undefined {
    if (sealed === undefined) return undefined;
    const text = this.keys.unseal(sealed);
    const content = text === undefined ? undefined : (parseJson(text) as unknown as SealedContent);
    this.hasMasked = true;
    this.hasLostOriginals ||= content === undefined || content.lost === true;
    this.mask.learn(content?.hidden ?? []);
    return content?.originals ?? [];
  }

  private maySeal(text: string): boolean {
    return this.hasLostOriginals || this.mask.mayChange(text);
  }

  private sealKnown<Record extends object>(record: Record, text: string): Stored<Record> {
    if (!this.maySeal(text)) return record;
    const found: Found = new Map();
    const masked = maskRecord(record, this.mask, found);
    const lost = (this.hasLostOriginals && PLACEHOLDER.test(text)) || undefined;
    if (masked === record && !lost) return record;
    this.hasMasked = true;
    // A secret that has entered a run's data stays hidden there after it is rotated.
    this.mask.learn(found);
    const content: SealedContent = { originals: originalsOf(record, masked), hidden: [...found], lost };
    return { ...masked, sealed: this.keys.seal(stringifyJson(content)) };
  }
}
