import { isInteger, parse, stringify } from 'lossless-json';

/** JSON in memory. An integer that a double cannot hold exactly is a bigint. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

const LONG_INTEGER = /(?:^|[:,[\s])-?\d{16}/;

function parseNumber(digits: string): number | bigint {
  const number = Number(digits);
  return isInteger(digits) && !Number.isSafeInteger(number) ? BigInt(digits) : number;
}

export function parseJson(text: string): Json {
  return (LONG_INTEGER.test(text) ? parse(text, null, parseNumber) : JSON.parse(text)) as Json;
}

/** NUL, lone surrogates and line breaks come out escaped, so a `text` column can hold the result. */
export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent);
  } catch {
    return stringify(value, null, indent) ?? 'null';
  }
}

export function isJsonObject(value: Json | undefined): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
