import type { z } from 'zod';
import { Decimal } from '../decimal';
import type { Compiler } from '../expression/compiler';
import { groupBy } from '../group-by';
import { setKey } from '../json';

function plainWords(issue: z.core.$ZodRawIssue): string | undefined {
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

const WORDING = { error: plainWords };

/** The paths that issues name, those inside each choice of a union included. */
function pathsOf(issues: z.core.$ZodIssue[], above: PropertyKey[] = []): PropertyKey[][] {
  return issues.flatMap((issue) => {
    const path = [...above, ...issue.path];
    return issue.code === 'invalid_union' ? [path, ...pathsOf(issue.errors.flat(), path)] : [path];
  });
}

/** `value`, or a copy in which each Decimal on one of `paths` is a double. */
function withDoublesOn(paths: PropertyKey[][], value: unknown, depth = 0): unknown {
  if (value instanceof Decimal) return Number(value);
  if (typeof value !== 'object' || value === null) return value;
  const members = value as Record<string, unknown>;
  let copy: typeof members | undefined;
  const deeper = paths.filter((path) => path.length > depth);
  for (const [key, below] of groupBy(deeper, (path) => String(path[depth]))) {
    const member = withDoublesOn(below, members[key], depth + 1);
    if (member === members[key]) continue;
    copy ??= (Array.isArray(value) ? value.slice() : { ...members }) as typeof members;
    setKey(copy, key, member);
  }
  return copy ?? value;
}

/**
 * Zod's `safeParse`, for parsed JSON. A setting may be written `0.10` or `30.0`, which is a Decimal and not zod's
 * number. So wherever the shape refuses a Decimal it is offered the double, and users' data keeps its digits.
 */
export function parseShape<Shape>(shape: z.ZodType<Shape>, value: unknown): z.ZodSafeParseResult<Shape> {
  const result = shape.safeParse(value, WORDING);
  if (result.success) return result;
  const withDoubles = withDoublesOn(pathsOf(result.error.issues), value);
  return withDoubles === value ? result : parseShape(shape, withDoubles);
}

/** The parsed value, or undefined after refusing each fault at its place. */
export function checkShape<Shape>(
  shape: z.ZodType<Shape>,
  value: unknown,
  place: Pick<Compiler, 'at'>,
): Shape | undefined {
  const result = parseShape(shape, value);
  for (const issue of result.error?.issues ?? []) {
    if (issue.code !== 'unrecognized_keys') place.at(...issue.path).refuse(issue.message);
    else for (const key of issue.keys) place.at(...issue.path, key).refuse(`unknown key "${key}"`);
  }
  return result.data;
}
