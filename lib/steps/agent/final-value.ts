import { parseUserJson, type Json } from '@/lib/core/json';

/** The JSON in a model's last words: all of them, or the one code fence among them. */
export function jsonIn(text: string): { value: Json } | { problem: string } {
  // A line of JSON cannot begin with a backtick, so a fence inside one of its strings is not taken for one.
  const pieces = text.split(/^[ \t]*```(?:json)?|```[ \t]*$/im);
  if (pieces.length > 3)
    return { problem: 'answered with several code fences, where one JSON value was wanted' };
  try {
    return { value: parseUserJson(pieces[1] ?? text) };
  } catch (error) {
    return { problem: `did not answer with JSON. ${(error as Error).message}` };
  }
}
