import iconv from 'iconv-lite';

const CHARSET_PARAMETER = /;\s*charset\s*=\s*["']?([^\s"';,]+)/i;
const XML_PROLOG = /^<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']/;
const PROLOG_LENGTH = 200;
const IS_UTF8 = /^utf-?8$/i;

/** A byte order mark is kept, so that text which is passed on is the same bytes. */
const STRICT = { fatal: true, ignoreBOM: true };
const UTF8 = new TextDecoder('utf-8', STRICT);

/** Nearly any bytes decode in a legacy charset, and some servers declare one for every file. No text has these. */
const NOT_TEXT = /[\0\x80-\x9f]/;

/** As RFC 7303 ranks them: the header's charset, then that of an XML prolog, then UTF-8. */
export function charsetOf(contentType: string, beginning: string): string {
  const declared = CHARSET_PARAMETER.exec(contentType)?.[1];
  if (declared) return declared;
  const inProlog = XML_PROLOG.exec(beginning.slice(0, PROLOG_LENGTH))?.[1];
  // A prolog that can be read a byte at a time is not in UTF-16, whatever it says.
  return inProlog && !/^utf-?16/i.test(inProlog) ? inProlog : 'utf-8';
}

/** Throws a RangeError for an unknown charset, and a TypeError for bytes that are not valid in it. */
export function decodeAs(bytes: Buffer, charset: string): string {
  if (IS_UTF8.test(charset)) return UTF8.decode(bytes);
  const decoder = new TextDecoder(charset, STRICT);
  // Streaming avoids a shortcut in Node that reads windows-1252 as ISO 8859-1 and loses "€".
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}

/** A byte order mark outranks a declared charset. Without one, plain "utf-16" does not say which way round it is. */
function charsetByMark(bytes: Buffer, declared: string): string {
  if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) return 'utf-8';
  return /^utf-16$/i.test(declared) && bytes[0] === 0xfe && bytes[1] === 0xff ? 'utf-16be' : declared;
}

/** An answer's or a webhook's body. No byte is replaced: what is not text in its charset comes as base64. */
export function decodeBody(bytes: Buffer, contentType: string): string | { base64: string } {
  const beginning = bytes[0] === 0x3c ? bytes.toString('latin1', 0, PROLOG_LENGTH) : '';
  const charset = charsetByMark(bytes, charsetOf(contentType, beginning));
  try {
    const text = decodeAs(bytes, charset);
    if (IS_UTF8.test(charset) || !NOT_TEXT.test(text)) return text;
  } catch {
    // The bytes are not valid in the charset, or the charset is unknown.
  }
  return { base64: bytes.toString('base64') };
}

/** What `decodeBody` would read as `text`, or undefined if there is no such thing. A string stands for its UTF-8. */
export function encodeBody(text: string, charset: string): string | Buffer | undefined {
  if (IS_UTF8.test(charset)) return text;
  try {
    // The decoder knows which charset the web means by a name: "ISO-8859-1" is windows-1252.
    const { encoding } = new TextDecoder(charset);
    const bytes = iconv.encode(text, encoding);
    return decodeAs(bytes, encoding) === text ? bytes : undefined;
  } catch {
    return /^[\0-\x7f]*$/.test(text) ? text : undefined;
  }
}
