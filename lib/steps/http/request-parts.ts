import { ExpressionError, type Compiler, type Scope } from '@/lib/core/expression/compiler';
import { toText } from '@/lib/core/expression/value';
import { isContainer, isJsonObject, stringifyJson, type Json, type JsonObject } from '@/lib/core/json';
import type { CallConfig } from './call-config';
import type { SecretUse } from './secret-use';
import { HALF_A_CHARACTER } from './url-template';

/** The transport sets these, and a second value would let one request be read as two. */
const RESERVED_HEADERS = /^(?:host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i;

const CONTROL_CHARACTER = /[^\t -~\x80-\uffff]/;

export type Fill = (scope: Scope, onHole: SecretUse['onHole']) => Json;

export interface BodyTemplate {
  contentType: string;
  fill: Fill;
  encode(value: Json): string;
}

/** A filled header, query or form that cannot be sent. Holes whose text matches `culprit` are the cause. */
export class Unsendable extends ExpressionError {
  constructor(
    message: string,
    readonly culprit: RegExp,
    readonly header?: string,
  ) {
    super(message);
  }
}

function encodeComponent(text: string, place: string): string {
  try {
    return encodeURIComponent(text);
  } catch {
    throw new Unsendable(`${place} ${HALF_A_CHARACTER}`, /\p{Surrogate}/u);
  }
}

/** A list repeats its name, an object nests as `a[b]`, and null is left out. */
export function encodeFields(fields: Json, place: string): string {
  const pairs: string[] = [];
  const add = (name: string, value: Json): void => {
    if (Array.isArray(value)) {
      value.forEach((item, index) => add(isContainer(item) ? `${name}[${index}]` : name, item));
    } else if (isJsonObject(value)) {
      for (const [key, item] of Object.entries(value)) add(name ? `${name}[${key}]` : key, item);
    } else if (value !== null) {
      const where = `${place}.${name}`;
      pairs.push(`${encodeComponent(name, where)}=${encodeComponent(toText(value), where)}`);
    }
  };
  add('', fields);
  return pairs.join('&');
}

export const jsonBody = (fill: Fill): BodyTemplate => ({
  contentType: 'application/json',
  fill,
  encode: stringifyJson,
});

export function compileBody(config: CallConfig, compiler: Compiler): BodyTemplate | undefined {
  const [given, second] = (['body', 'form', 'text'] as const).filter((key) => config[key] !== undefined);
  if (second) compiler.at(second).refuse(`cannot be sent together with \`${given}\`: keep one of them`);
  if (given && (config.method === undefined || config.method === 'HEAD')) {
    compiler.at(given).refuse('needs a `method` that sends it, such as POST');
  }
  if (config.body !== undefined) {
    return jsonBody(compiler.at('body').value(config.body));
  }
  if (config.form !== undefined) {
    return {
      contentType: 'application/x-www-form-urlencoded',
      fill: compiler.at('form').value(config.form),
      encode: (fields) => encodeFields(fields, 'form'),
    };
  }
  if (config.text === undefined) return undefined;
  return {
    contentType: 'text/plain; charset=utf-8',
    fill: compiler.at('text').text(config.text),
    encode: toText,
  };
}

export interface HeaderTemplate {
  name: string;
  /** Null leaves the header out. */
  fill: Fill;
}

export function compileHeaders(headers: JsonObject, compiler: Compiler): HeaderTemplate[] {
  const seen = new Set<string>();
  return Object.entries(headers).map(([name, value]) => {
    const place = compiler.at(name);
    if (RESERVED_HEADERS.test(name)) place.refuse('is set by Seawall and cannot be given');
    if (seen.has(name.toLowerCase())) place.refuse('is given twice: header names ignore case');
    seen.add(name.toLowerCase());
    return { name, fill: place.value(value) };
  });
}

/** A header's value as it goes on the wire: UTF-8, one byte for each character of the result. */
export function headerBytes(name: string, text: string): string {
  if (/^[\t -~]*$/.test(text)) return text;
  if (CONTROL_CHARACTER.test(text)) {
    throw new Unsendable(
      `headers.${name} holds a line break or another control character`,
      CONTROL_CHARACTER,
      name,
    );
  }
  return Buffer.from(text).toString('latin1');
}
