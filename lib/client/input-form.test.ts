import { expect, test } from 'vitest';
import { inputFields, inputFromForm } from './input-form';

const fields = inputFields({
  inputSchema: {
    required: ['zip'],
    properties: {
      zip: { type: 'string' },
      id: { type: 'integer' },
      plan: { enum: ['free', 'paid'], default: 'free' },
      lines: { type: 'array' },
    },
  },
});

test('text stays text, digits are kept, and an empty field is left out', () => {
  expect(inputFromForm(fields, ['01234', '9007199254740993', fields[2].initial, ''])).toEqual({
    zip: '01234',
    id: 9007199254740993n,
    plan: 'free',
  });
});

test('a field that cannot be read is named', () => {
  expect(() => inputFromForm(fields, ['a', '1,999'])).toThrow('input.id: must be a number');
  expect(() => inputFromForm(fields, ['a', '', '', '[1,'])).toThrow('input.lines: Not valid JSON');
});
