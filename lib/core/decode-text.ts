import { isUtf8 } from 'node:buffer';
import { Problem } from './problem';

/** A file's text, without its byte order mark and with `\n` line ends. */
export function decodeText(bytes: Uint8Array): string {
  // UTF-16 of ASCII is valid UTF-8, with a NUL after each character.
  if (!isUtf8(bytes) || bytes.includes(0)) {
    const fault = isUtf8(bytes) ? 'holds a NUL byte, so it is not UTF-8 text' : 'is not UTF-8 text';
    throw new Problem(400, `The file ${fault}. Save it as UTF-8; in a spreadsheet, as "CSV UTF-8"`);
  }
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}
