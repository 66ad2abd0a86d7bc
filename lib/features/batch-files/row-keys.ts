// A key comes from a row as `inputSchema` reads it, so another version may give the same row another key. Keys are
// stored, and so cannot be derived anew: a row takes the key under which any version's reading has started it.
import { createHash } from 'node:crypto';
import { runKey } from '@/lib/contracts/runs';
import type { FileQuery } from '@/lib/contracts/triggers';
import { canonicalText, Decimal, isNumeric, type Numeric } from '@/lib/core/decimal';
import { canonicalJson, isContainer, isJsonObject, type Json, memberOf } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { Pace } from '@/lib/core/turns';
import type { Sql } from '@/lib/db/database';
import { readInputsByKeys } from '@/lib/engine/runs/open-run';
import { readIdsByKeys } from '@/lib/engine/runs/read-by-keys';
import type { Context } from '@/lib/features/context';
import { loosely } from './table/header';
import type { Row, Rows } from './table/rows';

/** A stored input may be 1 MiB. */
const ROWS_PER_INPUT_LOOKUP = 50;

export const isKey = (key: string) => runKey.safeParse(key).success;

/** Finds a column by a name from another upload or version, which may spell it differently. */
export const columnNamed = (columns: string[], name: string) =>
  columns.find((column) => column === name) ?? columns.find((column) => loosely(column) === loosely(name));

/** Normalises the line breaks in JSON text, since saving a file on another system changes those in its cells. */
export const withPlainLineBreaks = (json: string) =>
  json.replace(/\\r(\\n)?|\\\\/g, (escape) => (escape === '\\\\' ? escape : '\\n'));

/** How a key is made from values. */
interface Notation {
  number: typeof canonicalText;
  row(input: Json): string;
}

const EXACT: Notation = { number: canonicalText, row: (input) => canonicalJson(input) };

function roundedText(number: Numeric): string {
  if (!(number instanceof Decimal)) return String(number);
  return /^-?\d+\.0+$/.test(number.numeral) ? canonicalText(number) : String(Number(number));
}

/** Release 0.1.0 rounded numbers to doubles and rewrote the line breaks in cells, and its runs may still be kept. */
const FIRST_RELEASE: Notation = {
  number: roundedText,
  row: (input) => withPlainLineBreaks(canonicalJson(input, roundedText)),
};

/** The key that a row has in this column, or '' if it has none. */
export function keyIn(input: Json, column: string, writeNumber = canonicalText): string {
  const cell = memberOf(input, column) ?? null;
  if (isNumeric(cell)) return writeNumber(cell);
  return cell === null || isContainer(cell) ? '' : String(cell).trim();
}

/** Without a key column, keys come from what the file says and not its bytes, so saving it again changes none. */
async function deriveKeys(
  rows: Row[],
  { keyColumn, repeat = '' }: FileQuery,
  notation: Notation,
  pace: Pace,
): Promise<string[]> {
  if (keyColumn) return rows.map(({ input }) => keyIn(input, keyColumn, notation.number));
  const hash = createHash('sha256').update(JSON.stringify(repeat));
  for (const { input } of rows) {
    await pace();
    hash.update(`\n${notation.row(input)}`);
  }
  const file = hash.digest('hex').slice(0, 20);
  return rows.map((_row, index) => `file:${file}:${index + 1}`);
}

/** The keys whose runs have another value in `column`, each with the one of `otherColumns` that it came from. */
export async function findForeignKeys(
  context: Context,
  sql: Sql,
  workflow: string,
  keys: string[],
  column: string,
  otherColumns: string[],
): Promise<Map<string, string>> {
  const sources = new Map<string, string>();
  if (!otherColumns.length) return sources;
  for (let start = 0; start < keys.length; start += ROWS_PER_INPUT_LOOKUP) {
    const page = keys.slice(start, start + ROWS_PER_INPUT_LOOKUP);
    for (const [key, input] of await readInputsByKeys(sql, context.catalog, workflow, page)) {
      const fields = Object.keys(isJsonObject(input) ? input : {});
      const valueIn = (name: string) => keyIn(input, columnNamed(fields, name) ?? name);
      const source = otherColumns.find((other) => valueIn(other) === key);
      if (source && ![key, ''].includes(valueIn(column))) sources.set(key, source);
    }
  }
  return sources;
}

/** Where a row already has a run under the key that `rows` gives it, replaces the row's entry in `keys` with that key. */
async function adoptKeys(
  context: Context,
  keys: string[],
  rows: Row[],
  query: FileQuery,
  notation: Notation,
  pace: Pace,
) {
  const { workflow, keyColumn } = query;
  const keyCell = (input?: Json) => canonicalJson(memberOf(input, keyColumn ?? '') ?? null, notation.number);
  // Without its unreadable cells, the file could pass for another.
  if (!keyColumn && rows.some(({ issues }) => issues.length)) return;
  const rivals = (await deriveKeys(rows, query, notation, pace))
    .map((key, index) => ({ key, index, own: keys[index] ?? '' }))
    .filter(({ key, own }) => key !== own);
  const pageSize = keyColumn ? ROWS_PER_INPUT_LOOKUP : rivals.length;
  for (let start = 0; start < rivals.length; start += pageSize) {
    const page = rivals.slice(start, start + pageSize);
    const wanted = page.flatMap(({ key, own }) => [key, own]).filter(isKey);
    const stored = await (keyColumn
      ? readInputsByKeys(context.db, context.catalog, workflow, wanted)
      : readIdsByKeys(context.db, workflow, wanted));
    for (const { key, index, own } of page) {
      const found = stored.get(key);
      if (found === undefined || stored.has(own)) continue;
      // The cell 007 matches the key 7 only if that run read a number, and not the text "7".
      if (!keyColumn || keyCell(found) === keyCell(rows[index]?.input)) {
        keys[index] = key;
      }
    }
  }
}

function checkKeys(keys: string[], rows: Row[], column: string): void {
  const firstUse = new Map<string, string>();
  rows.forEach(({ place, issues }, index) => {
    const key = keys[index] ?? '';
    const earlier = firstUse.get(key);
    if (!isKey(key)) {
      issues.push({
        path: column,
        message: 'is the key, so it must be text or a number of 1 to 255 characters',
      });
    } else if (earlier) issues.push({ path: column, message: `repeats the key of ${earlier}` });
    else firstUse.set(key, place);
  });
}

/** Each row's key. A row whose key is of no use gains an issue. */
export async function keysOf(
  context: Context,
  { rows, columns }: Rows,
  otherReadings: Rows[],
  query: FileQuery,
  pace: Pace,
): Promise<string[]> {
  const { keyColumn } = query;
  if (keyColumn && !columns.includes(keyColumn)) {
    throw Problem.of([{ path: 'keyColumn', message: `must be one of ${columns.slice(0, 20).join(', ')}` }]);
  }
  const keys = await deriveKeys(rows, query, EXACT, pace);
  await adoptKeys(context, keys, rows, query, FIRST_RELEASE, pace);
  for (const other of otherReadings) {
    const itsColumn = keyColumn && other.columns[columns.indexOf(keyColumn)];
    for (const notation of [EXACT, FIRST_RELEASE]) {
      await adoptKeys(context, keys, other.rows, { ...query, keyColumn: itsColumn }, notation, pace);
    }
  }
  if (keyColumn) checkKeys(keys, rows, keyColumn);
  return keys;
}
