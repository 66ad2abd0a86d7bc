import { z } from 'zod';
import { storableText } from '@/lib/core/fields';
import { listOf, route, timestamp } from './route';

const byName = z.object({
  name: z
    .string()
    .max(100)
    .regex(/^[A-Za-z_]\w*$/, 'must be letters, digits and underscores, and not start with a digit'),
});
const value = storableText.max(65_536, 'must have at most 65,536 characters');

const secret = z.object({ name: z.string(), updatedBy: z.string(), updatedAt: timestamp });
export type Secret = z.infer<typeof secret>;

const variable = secret.extend({ value: z.string() });

export const listSecrets = route('GET', '/secrets', {
  summary: 'The names of the secrets. No call returns a value',
  access: 'viewer',
  response: listOf(secret),
});

export const setSecret = route('PUT', '/secrets/:name', {
  summary: 'Store or replace a secret',
  access: 'admin',
  params: byName,
  body: z.strictObject({ value: value.min(1, 'must not be empty') }),
});

export const deleteSecret = route('DELETE', '/secrets/:name', {
  summary: 'Delete a secret',
  access: 'admin',
  params: byName,
});

export const listVariables = route('GET', '/variables', {
  summary: 'The variables with their values',
  access: 'viewer',
  response: listOf(variable),
});

export const setVariable = route('PUT', '/variables/:name', {
  summary: 'Store or replace a variable',
  access: 'admin',
  params: byName,
  body: z.strictObject({ value }),
});

export const deleteVariable = route('DELETE', '/variables/:name', {
  summary: 'Delete a variable',
  access: 'admin',
  params: byName,
});
