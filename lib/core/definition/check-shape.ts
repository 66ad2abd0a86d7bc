import type { z } from 'zod';
import type { Compiler } from '../expression/compiler';
import { faultsIn, parseShape } from '../validation/validate';

/** The parsed value, or undefined after refusing each fault at its place. */
export function checkShape<Shape>(
  shape: z.ZodType<Shape>,
  value: unknown,
  place: Pick<Compiler, 'at'>,
): Shape | undefined {
  const { data, error } = parseShape(shape, value);
  for (const { path, message } of faultsIn(error)) place.at(...path).refuse(message);
  return data;
}
