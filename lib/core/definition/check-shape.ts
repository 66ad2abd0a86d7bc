import type { z } from 'zod';
import type { Compiler } from '../expression/compiler';

export function plainWords(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is required';
  if (issue.code === 'invalid_value') return `must be ${issue.values.join(' or ')}`;
  if (issue.code === 'invalid_key') return issue.issues[0]?.message;
  if (issue.code !== 'invalid_type') return undefined;
  const wanted: Record<string, string> = {
    array: 'a list',
    object: 'an object',
    record: 'an object',
    int: 'a whole number',
  };
  const quotes = issue.expected === 'string' && typeof issue.input !== 'object' ? '; put it in quotes' : '';
  return `must be ${wanted[issue.expected] ?? `a ${issue.expected}`}${quotes}`;
}

/** The parsed value, or undefined after refusing each fault at its place. */
export function checkShape<Shape>(
  shape: z.ZodType<Shape>,
  value: unknown,
  place: Pick<Compiler, 'at'>,
): Shape | undefined {
  const result = shape.safeParse(value, { error: plainWords });
  for (const issue of result.error?.issues ?? []) {
    if (issue.code !== 'unrecognized_keys') place.at(...issue.path).refuse(issue.message);
    else for (const key of issue.keys) place.at(...issue.path, key).refuse(`unknown key "${key}"`);
  }
  return result.data;
}
