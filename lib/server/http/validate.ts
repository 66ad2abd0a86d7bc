import type { z } from 'zod';
import { parseShape } from '@/lib/core/definition/check-shape';
import { formatPath, Problem, type Issue } from '@/lib/core/problem';

/** Throws a 400 Problem that names each place, under `root` if the value is not the body. */
export function validate<Output>(schema: z.ZodType<Output>, value: unknown, ...root: string[]): Output {
  const result = parseShape(schema, value);
  if (result.success) return result.data;
  throw Problem.of(
    result.error.issues.flatMap((issue): Issue[] => {
      const path = [...root, ...issue.path];
      if (issue.code !== 'unrecognized_keys') return [{ path: formatPath(path), message: issue.message }];
      return issue.keys.map((key) => ({ path: formatPath([...path, key]), message: 'is not a known field' }));
    }),
  );
}
