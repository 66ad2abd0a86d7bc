import { unescape } from 'node:querystring';

function fromJson(written: string): string {
  try {
    return JSON.parse(`"${written}"`) as string;
  } catch {
    return written;
  }
}

const XML_ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
const fromXml = (written: string) =>
  written.replace(/&(amp|lt|gt|quot|apos);/g, (_, name: string) => XML_ENTITIES[name]!);

/** Each pattern captures a name and then a value. */
const SYNTAXES: [pattern: RegExp, read: (written: string) => string][] = [
  [/"([\w.-]{1,100})"\s{0,20}:\s{0,20}"([^"\\]*(?:\\.[^"\\]*){0,10000})"/g, fromJson],
  [/"([\w.-]{1,100})"\s{0,20}:\s{0,20}(-?\d[\d.]*)/g, String],
  // A query or a form, where a nested name is `user[password]`. The lookahead finds a URL inside a value too.
  [
    /(?<=^|[?&#;[\s]|%5B)([\w.-]{1,100})(?:\]|%5D)?=(?=([^&#\s"<>]{1,8192}))/g,
    (written) => unescape(written.replaceAll('+', ' ')),
  ],
  [/; name="([\w.-]{1,100})"\r\n\r\n([^\r]{1,8192})\r\n--/g, String],
  [/<(?:[\w.-]{1,100}:)?([\w.-]{1,100})(?:\s[^<>]{0,500})?>(?:<!\[CDATA\[)?([^<]+?)(?:\]\]>)?<\//g, fromXml],
];

/** The wanted fields of JSON, a query, a form, a multipart form or XML that is held as text. */
export function fieldsInText(text: string, isWanted: (name: string) => boolean): [string, string][] {
  const fields: [name: string, value: string][] = [];
  for (const [pattern, read] of SYNTAXES) {
    for (const [, name, written] of text.matchAll(pattern)) {
      if (isWanted(name!)) fields.push([name!, read(written!)]);
    }
  }
  return fields;
}

/** Bytes read as Latin-1, in which the fields of a text in an unknown charset can still be found. */
export const textInBytes = (base64: string) => Buffer.from(base64, 'base64').toString('latin1');
