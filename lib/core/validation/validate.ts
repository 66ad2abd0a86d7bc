import type { z } from 'zod';
import { Decimal } from '../decimal';
import { groupBy } from '../group-by';
import { setKey } from '../json';
import { formatPath, Problem, type Issue } from '../problem';
import { zodMessage } from './messages';

/** Zod adds `async` to a copy of these. If that key were new, Node 20 would make a hidden class for every request. */
const PARSE_OPTIONS = { error: zodMessage, async: false };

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
    if (Object.is(member, members[key])) continue;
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
  const result = shape.safeParse(value, PARSE_OPTIONS);
  if (result.success) return result;
  const withDoubles = withDoublesOn(pathsOf(result.error.issues), value);
  return Object.is(withDoubles, value) ? result : parseShape(shape, withDoubles);
}

/** Zod reports all the unknown keys of an object at once. Here each has a place of its own. */
export function faultsIn(error?: z.ZodError): { path: PropertyKey[]; message: string }[] {
  return (error?.issues ?? []).flatMap(({ path, message, ...issue }) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => ({ path: [...path, key], message }))
      : [{ path, message }],
  );
}

const asIssues = (error: z.ZodError | undefined, root: string[] = []): Issue[] =>
  faultsIn(error).map(({ path, message }) => ({ path: formatPath([...root, ...path]), message }));

/** All that is wrong with `value`, in plain words. */
export const issuesOf = (shape: z.ZodType, value: unknown): Issue[] =>
  asIssues(parseShape(shape, value).error);

/** Throws a 400 Problem that names each place, under `root` if the value is not a request's body. */
export function validate<Output>(shape: z.ZodType<Output>, value: unknown, ...root: string[]): Output {
  const result = parseShape(shape, value);
  if (result.success) return result.data;
  throw Problem.of(asIssues(result.error, root));
}
