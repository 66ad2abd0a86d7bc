import { v7, validate } from 'uuid';
import { clock } from './clock';

/** Ids stay in order through a small correction of the clock. After a larger one they must tell the right time. */
const SMALL_CORRECTION_MS = 100;

const last = { msecs: 0, seq: 0 };

/** Ordered by time, so that lists and time ranges need no index but the primary key. */
export function newId(): string {
  const now = clock.now();
  if (now > last.msecs || now < last.msecs - SMALL_CORRECTION_MS) {
    last.msecs = now;
    // Half of the counter's 32 bits' range is left to count in. `v7` adds 42 bits from a secure source.
    last.seq = Math.floor(Math.random() * 2 ** 31);
  } else {
    last.seq++;
  }
  return v7(last);
}

export const isId = (text: string): boolean => validate(text);

export const timeOfId = (id: string): number => parseInt(id.slice(0, 8) + id.slice(9, 13), 16);

export const idsOf = (rows: { id: string }[]): string[] => rows.map(({ id }) => id);

/** No run started at or after this time has a lower id, and every earlier run has. */
export function firstRunIdAt(epochMs: number): string {
  const time = Math.max(Math.ceil(epochMs), 0).toString(16).padStart(12, '0');
  return `${time.slice(0, 8)}-${time.slice(8)}-0000-0000-000000000000`;
}
