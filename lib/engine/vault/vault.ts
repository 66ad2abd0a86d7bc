import { randomUUID } from 'node:crypto';
import { type Json, parseJson, stringifyJson } from '@/lib/core/json';
import type { LargeValue } from '@/lib/core/large-value';
import { credentialsInParts, mayHoldCredentials } from '@/lib/core/masking/credentials';
import { MARKER } from '@/lib/core/masking/marker';
import { type Found, type HiddenValue, Mask } from '@/lib/core/masking/mask';
import {
  learnCredentials,
  maskRecord,
  type Original,
  originalsOf,
  putBack,
} from '@/lib/core/masking/records';
import { Problem } from '@/lib/core/problem';
import type { Stepwise } from '@/lib/core/stepwise';
import type { Mail, RunEvent } from '@/lib/run/events';
import { largeValuesIn, withReferences } from '@/lib/run/large-fields';
import type { NewRun } from '../commits/insert-runs';
import type { SealedRecords, ValueRow } from '../values/value-rows';
import type { DataKeys } from './data-keys';

/** What a record's `sealed` holds once it is decrypted. It is stored, so it is part of the data format. */
interface SealedContent {
  originals: Original[];
  /** Whoever opens the record goes on hiding these: a worker that takes the run up, a child or a parent. */
  hidden: HiddenValue[];
  /** Some of the record's markers may have no original. */
  lost?: true;
  /** In a reference to a large value: the digest of its real JSON. */
  digest?: string;
}

/** A reference to a large value lists this much of its hidden text. The rest is learned when it is read. */
const HIDDEN_CHARACTERS_IN_REFERENCE = 8192;

function firstFew(hidden: HiddenValue[]): HiddenValue[] {
  let room = HIDDEN_CHARACTERS_IN_REFERENCE;
  return hidden.filter(([value, marker]) => {
    const fits = value.length + marker.length <= room;
    if (fits) room -= value.length + marker.length;
    return fits;
  });
}

/** A record as it is stored, and what it takes to get the real one back. */
interface Hiding<Record> {
  masked: Record;
  content: SealedContent;
}

/** What `maskAhead` made of large values. Undefined for one that is stored as it is. */
const maskedAhead = new WeakMap<LargeValue, Hiding<{ output: Json }> | undefined>();

type Stored<Record> = Record & { sealed?: string };

/**
 * The boundary between one run's real data and the database. A record (the run's start, a journal event, mail) is
 * stored masked, so whatever reads the database for people needs no rule of its own. What masking changed is kept
 * encrypted in the record's `sealed`, and only `open` brings it back.
 */
export class Vault {
  readonly mask: Mask;
  /** Some record that this vault sealed or opened differs from its stored form. */
  hasMasked = false;
  /** A record could not be opened, so the run's data holds markers that must not be used. */
  hasLostOriginals = false;

  constructor(
    private readonly keys: DataKeys,
    secrets: () => Mask,
  ) {
    this.mask = new Mask([], secrets);
  }

  /** Notes the credentials in records whose data is about to be copied elsewhere. */
  learn(records: (RunEvent | Mail)[]): void {
    for (const record of records) learnCredentials(record, this.mask);
    for (const value of largeValuesIn(records)) {
      if (maskedAhead.has(value)) continue;
      const { unsaved, unsavedJson } = value;
      if (unsavedJson && mayHoldCredentials(unsavedJson)) learnCredentials({ output: unsaved }, this.mask);
    }
  }

  /** Masks the large values in events that `sealEvents` is about to get, which can take a second for each. */
  *maskAhead(events: RunEvent[]): Stepwise<void> {
    const values = largeValuesIn(events).filter((value) => value.unsavedJson && !maskedAhead.has(value));
    for (const event of events) learnCredentials(event, this.mask);
    for (const { unsaved = null, unsavedJson = '' } of values) {
      if (!mayHoldCredentials(unsavedJson)) continue;
      for (const credentials of credentialsInParts(unsaved)) {
        yield* this.mask.learnStepwise(credentials);
        yield;
      }
    }
    for (const value of values) {
      const { unsaved: output = null, unsavedJson: text = '' } = value;
      const found: Found = new Map();
      // With thousands of credentials to look for, the search that could rule out masking is itself a long step.
      const masked =
        mayHoldCredentials(text) || this.maySeal(text)
          ? yield* this.mask.jsonStepwise(output, found)
          : output;
      const record = { output };
      yield;
      maskedAhead.set(
        value,
        this.hidingOf(record, masked === output ? record : { output: masked }, found, text),
      );
    }
  }

  /** The record as it is stored. */
  seal<Record extends object>(record: Record): Stored<Record> {
    const text = stringifyJson(record);
    if (mayHoldCredentials(text)) learnCredentials(record, this.mask);
    return this.sealKnown(record, text);
  }

  /** The stored form of one commit's events. A credential in a later one is hidden in the earlier ones too. */
  sealEvents(real: RunEvent[]): SealedRecords {
    const hasLarge = largeValuesIn(real).length > 0;
    const values = hasLarge ? this.sealValuesIn(real) : [];
    const events = hasLarge ? real.map(withReferences) : real;
    const json = stringifyJson(events);
    if (mayHoldCredentials(json)) this.learn(events);
    if (!this.maySeal(json)) return { json, values };
    return {
      json: stringifyJson(events.map((event) => this.sealKnown(event, stringifyJson(event)))),
      values,
    };
  }

  sealMail(mail: Mail): SealedRecords {
    const values = this.sealValuesIn([mail]);
    return { json: stringifyJson(this.seal(withReferences(mail))), values };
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

  /** Masks a record that is stored only for display, and keeps no originals. Returns the record itself if unchanged. */
  show<Record extends object>(record: Record): Record {
    const text = stringifyJson(record);
    if (mayHoldCredentials(text)) learnCredentials(record, this.mask);
    const shown = this.mask.mayChange(text) ? maskRecord(record, this.mask) : record;
    this.hasMasked ||= shown !== record;
    return shown;
  }

  /** Turns a record that was just parsed back into the real one. Its large values are not read. */
  open<Record extends object>(record: Stored<Record>): Record {
    for (const value of largeValuesIn([record])) {
      const { sealed } = value.reference;
      if (sealed) value.digest = this.unseal(sealed)?.digest;
    }
    const originals = this.recall(record.sealed);
    if (!originals) return record;
    delete record.sealed;
    putBack(record, originals);
    return record;
  }

  /**
   * The real content of a large value. Throws a Problem if it cannot be decrypted, unless the run has lost other
   * originals too: such a run's steps already refuse to read what is masked.
   */
  *openValue(masked: Json, sealed: string): Stepwise<Json> {
    const content = this.decrypt(sealed);
    if ((!content || content.lost) && !this.hasLostOriginals)
      throw new Problem(500, 'The masked parts of a value that the run stored cannot be decrypted');
    if (!content) return masked;
    yield* this.mask.learnStepwise(content.hidden);
    const record = { output: masked };
    putBack(record, content.originals);
    return record.output;
  }

  /** Learns the values that a stored record hid, so that they stay hidden, and returns the record's originals. */
  recall(sealed: string | undefined): Original[] | undefined {
    return sealed === undefined ? undefined : (this.unseal(sealed)?.originals ?? []);
  }

  private decrypt(sealed: string): SealedContent | undefined {
    const text = this.keys.unseal(sealed);
    this.hasMasked = true;
    return text === undefined ? undefined : (parseJson(text) as unknown as SealedContent);
  }

  private unseal(sealed: string): SealedContent | undefined {
    const content = this.decrypt(sealed);
    this.hasLostOriginals ||= content === undefined || content.lost === true;
    this.mask.learn(content?.hidden ?? []);
    return content;
  }

  private sealValuesIn(records: (RunEvent | Mail)[]): ValueRow[] {
    const unsaved = largeValuesIn(records).filter(({ unsavedJson }) => unsavedJson !== undefined);
    if (unsaved.length === 0) return [];
    this.learn(records);
    return [...new Set(unsaved)].map((value) => this.sealValue(value));
  }

  private sealValue(value: LargeValue): ValueRow {
    const { reference, digest, unsaved, unsavedJson: json = '' } = value;
    value.unsavedJson = undefined;
    const hiding = maskedAhead.has(value) ? maskedAhead.get(value) : this.hide({ output: unsaved }, json);
    maskedAhead.delete(value);
    if (!hiding) return { id: reference.id, json };
    const { masked, content } = hiding;
    const note: SealedContent = { ...content, originals: [], hidden: firstFew(content.hidden), digest };
    // The id is usually a digest of the real value, against which a reader of the database could test guesses.
    value.reference = { id: randomUUID(), bytes: reference.bytes, sealed: this.encrypt(note) };
    return { id: value.reference.id, json: stringifyJson(masked.output), sealed: this.encrypt(content) };
  }

  private encrypt(content: SealedContent): string {
    return this.keys.seal(stringifyJson(content));
  }

  private maySeal(text: string): boolean {
    return this.hasLostOriginals || this.mask.mayChange(text);
  }

  private sealKnown<Record extends object>(record: Record, text: string): Stored<Record> {
    const hiding = this.hide(record, text);
    return hiding ? { ...hiding.masked, sealed: this.encrypt(hiding.content) } : record;
  }

  /** Undefined if the record is stored as it is. */
  private hide<Record extends object>(record: Record, text: string): Hiding<Record> | undefined {
    if (!this.maySeal(text)) return undefined;
    const found: Found = new Map();
    return this.hidingOf(record, maskRecord(record, this.mask, found), found, text);
  }

  private hidingOf<Record extends object>(
    record: Record,
    masked: Record,
    found: Found,
    text: string,
  ): Hiding<Record> | undefined {
    const lost = (this.hasLostOriginals && MARKER.test(text)) || undefined;
    if (masked === record && !lost) return undefined;
    this.hasMasked = true;
    // A secret that has entered a run's data stays hidden there after it is rotated.
    this.mask.learn(found);
    const content: SealedContent = { originals: originalsOf(record, masked), hidden: [...found], lost };
    return { masked, content };
  }
}
