import { createHash } from 'node:crypto';
import { runKey } from '@/lib/contracts/runs';
import type { FileQuery } from '@/lib/contracts/triggers';
import { canonicalJson, isJsonObject } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { Row, Rows } from './rows';

/** From what the file says and not its bytes, so that saving it again does not make it a new file. */
function keysFromContent(rows: Row[], repeat = ''): string[] {
  const hash = createHash('sha256').update(JSON.stringify(repeat));
  for (const { input } of rows) hash.update(`\n${canonicalJson(input)}`);
  const file = hash.digest('hex').slice(0, 20);
  return rows.map((_row, index) => `file:${file}:${index + 1}`);
}

function keysFromColumn(rows: Row[], column: string): string[] {
  const firstUse = new Map<string, string>();
  return rows.map(({ place, input, issues }) => {
    const cell = isJsonObject(input) && Object.hasOwn(input, column) ? input[column] : null;
    const key = typeof cell === 'object' ? '' : String(cell).trim();
    const earlier = firstUse.get(key);
    if (!runKey.safeParse(key).success) {
      issues.push({
        path: column,
        message: 'is the key, so it must be text or a number of 1 to 255 characters',
      });
    } else if (earlier) issues.push({ path: column, message: `repeats the key of ${earlier}` });
    else firstUse.set(key, place);
    return key;
  });
}

/** Each row's key. A row whose key is of no use gains an issue. */
export function keysOf({ rows, columns }: Rows, { keyColumn, repeat }: FileQuery): string[] {
  if (!keyColumn) return keysFromContent(rows, repeat);
  if (repeat)
    throw Problem.of([{ path: 'repeat', message: 'cannot go with keyColumn: a key starts one run' }]);
  if (!columns.includes(keyColumn)) {
    throw Problem.of([{ path: 'keyColumn', message: `must be one of ${columns.slice(0, 20).join(', ')}` }]);
  }
  return keysFromColumn(rows, keyColumn);
}
