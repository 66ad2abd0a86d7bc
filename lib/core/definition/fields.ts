import { z } from 'zod';

export const workflowName = z
  .string()
  .regex(
    /^\w[\w.-]{0,99}$/,
    'must be up to 100 letters, digits, _, . and -, and begin with none of the last two',
  );

/** Of a vertex or a trigger. Such names become keys of plain objects, so those that every object has are out. */
export const memberName = z
  .string()
  .regex(
    /^[A-Za-z_][\w-]{0,99}$/,
    'a name is up to 100 letters, digits, _ and -, and begins with a letter or _',
  )
  .refine((name) => !(name in Object.prototype) && name !== 'prototype', 'this name is reserved');

/** YAML reads `when: false` as a boolean, which means the same as the expression. */
export const condition = z.preprocess(
  (value) => (typeof value === 'boolean' ? String(value) : value),
  z.string(),
);
