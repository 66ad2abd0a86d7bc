/** Decides which values are large, and so are stored apart from the journal. */
import { hash } from 'node:crypto';
import { type Json, stringifyJson } from '@/lib/core/json';
import { LargeValue, roughSize } from '@/lib/core/large-value';
import type { Mail, RunEvent } from '../events';
import { mapLargeFields } from '../large-fields';

/** Below this, a row of its own and a read would cost a short run more than they save. */
const LARGE = 32 * 1024;
/** A lower threshold for what can pile up: mail, and the values of a run that has used its `INLINE_ALLOWANCE`. */
const LARGE_AMONG_MANY = 1024;
const INLINE_ALLOWANCE = 256 * 1024;

export const digestOfJson = (json: string) => hash('sha256', json, 'base64url').slice(0, 27);

function newLargeValue(content: Json): LargeValue {
  const json = stringifyJson(content);
  const value = new LargeValue({ id: digestOfJson(json), bytes: Buffer.byteLength(json) });
  value.unsaved = content;
  value.unsavedJson = json;
  return value;
}

export function setAsideInMail<Message extends Mail>(mail: Message): Message {
  return mapLargeFields(mail, (value) =>
    value instanceof LargeValue || roughSize(value, LARGE_AMONG_MANY) < LARGE_AMONG_MANY
      ? value
      : newLargeValue(value),
  );
}

/** Sets aside the large values of one run's events. */
export class JournalWeight {
  /** The size of the values that stayed in the journal. A driver that loads a run starts it at the journal's size. */
  inlineBytes = 0;
  /** The size of the large values that are not yet committed. */
  unsavedBytes = 0;
  /** One of the events that it has seen holds a large value. */
  hasLargeValues = false;

  setAside(event: RunEvent): RunEvent {
    return mapLargeFields(event, this.weigh);
  }

  private readonly weigh = (value: Json | LargeValue): Json | LargeValue => {
    const weighed = value instanceof LargeValue ? value : this.place(value);
    this.hasLargeValues ||= weighed instanceof LargeValue;
    return weighed;
  };

  private place(value: Json): Json | LargeValue {
    const threshold = this.inlineBytes < INLINE_ALLOWANCE ? LARGE : LARGE_AMONG_MANY;
    const size = roughSize(value, threshold);
    if (size < threshold) {
      this.inlineBytes += size;
      return value;
    }
    const large = newLargeValue(value);
    this.unsavedBytes += large.bytes;
    return large;
  }
}
