import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { STEP_TYPES, SYSTEM_STEP_TYPES } from './step-types';

const NAME = `(${Object.keys({ ...STEP_TYPES, ...SYSTEM_STEP_TYPES }).join('|')})`;
/** A name in quotes, or as a key. Only `type: 'NAME'`, which writes a vertex, is allowed. */
const NAMES_A_TYPE = new RegExp(`(?<!\\btype: )(['"])${NAME}\\1|^\\s*${NAME}:`);
const IMPORTS_A_TYPE = /lib\/steps\/(?!step'|step-types'|shared\/)/;

test('code outside lib/steps asks a vertex for its capabilities, never for its type', () => {
  const found = ['app', 'components', 'lib']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`))
    .filter((file) => /\.tsx?$/.test(file) && !/^lib\/(steps|testing|db\/generated)\/|\.test\./.test(file))
    .flatMap((file) =>
      readFileSync(file, 'utf8')
        .split('\n')
        .filter((line) => NAMES_A_TYPE.test(line) || IMPORTS_A_TYPE.test(line))
        .map((line) => `${file}: ${line.trim()}`),
    );
  expect(found).toEqual([]);
});
