import { decodeAs } from '@/lib/core/charset';
import { question } from './grid';

const BYTE_ORDER_MARKS = { efbbbf: 'utf-8', fffe: 'utf-16le', feff: 'utf-16be' };

/** Offered to the user. Any other name that the Encoding Standard knows works too. */
const COMMON_ENCODINGS = [
  'utf-8',
  'windows-1252',
  'windows-1250',
  'windows-1251',
  'macintosh',
  'shift_jis',
  'gb18030',
  'big5',
  'euc-kr',
  'utf-16le',
];

/** A file's text, with its line breaks as they are. A byte order mark outranks the encoding that was named. */
export function decodeFile(bytes: Buffer, named = 'utf-8'): string {
  const start = bytes.toString('hex', 0, 3);
  const encoding = Object.entries(BYTE_ORDER_MARKS).find(([mark]) => start.startsWith(mark))?.[1] ?? named;
  const refusal = (fault: string) =>
    question(
      'encoding',
      `${fault}. Name the file's encoding, such as windows-1252, or save it as "CSV UTF-8"`,
      COMMON_ENCODINGS,
    );
  let text: string;
  try {
    text = decodeAs(bytes, encoding);
  } catch (error) {
    if (error instanceof RangeError) throw refusal(`"${encoding}" is not a known encoding`);
    throw refusal(`The file is not ${encoding.toUpperCase()} text`);
  }
  // UTF-16 of ASCII is valid UTF-8, with a NUL after each character.
  if (text.includes('\0')) {
    throw refusal(`The file holds a NUL byte, so it is not ${encoding.toUpperCase()} text`);
  }
  return text.replace(/^\uFEFF/, '');
}
