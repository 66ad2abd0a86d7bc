// A key comes from a row as `inputSchema` reads it, so another version may give the same row another key. Keys are
// stored, and so cannot be derived anew: a row takes the key under which any version's reading has started it.
import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { runKey } from '@/lib/contracts/runs';
import type { FileQuery } from '@/lib/contracts/triggers';
import { canonicalText, Decimal, isNumeric, type Numeric } from '@/lib/core/decimal';
import { canonicalJson, isContainer, isJsonObject, parseJson, type Json } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import { readIdsByKeys, readInputsByKeys } from '@/lib/db/runs/read-by-keys';
import type { Context } from '../context';
import { inputSchemasOf } from './input-schemas';
import type { Row, Rows } from './rows';

/** A stored input may be 1 MiB. */
const ROWS_PER_INPUT_LOOKUP = 50;

const isKey = (key: string) => runKey.safeParse(key).success;

function fieldOf(holder: Json | undefined, name: string): Json | undefined {
  return isJsonObject(holder) && Object.hasOwn(holder, name) ? holder[name] : undefined;
}

type WriteNumber = typeof canonicalText;

/** Release 0.1.0 derived its keys from numbers that it had rounded to doubles, and its runs may still be kept. */
function roundedText(number: Numeric): string {
  if (!(number instanceof Decimal)) return String(number);
  return /^-?\d+\.0+$/.test(number.numeral) ? canonicalText(number) : String(Number(number));
}

/** From what the file says and not its bytes, so that saving it again does not make it a new file. */
function keysFromContent(rows: Row[], writeNumber: WriteNumber, repeat = ''): string[] {
  const hash = createHash('sha256').update(JSON.stringify(repeat));
  for (const { input } of rows) hash.update(`\n${canonicalJson(input, writeNumber)}`);
  const file = hash.digest('hex').slice(0, 20);
  return rows.map((_row, index) => `file:${file}:${index + 1}`);
}

function deriveKeys(
  rows: Row[],
  { keyColumn: column, repeat }: FileQuery,
  writeNumber: WriteNumber,
): string[] {
  if (!column) return keysFromContent(rows, writeNumber, repeat);
  return rows.map(({ input }) => {
    const cell = fieldOf(input, column) ?? null;
    if (isNumeric(cell)) return writeNumber(cell);
    return cell === null || isContainer(cell) ? '' : String(cell).trim();
  });
}

/** The real input of the run that has each of these keys. */
async function inputsByKeys({ db, catalog }: Context, workflow: string, keys: string[]) {
  const inputs = new Map<string, Json>();
  for (const { key, input, item, sealed } of await readInputsByKeys(db, workflow, keys)) {
    const start = { input: parseJson(input), item: item && parseJson(item), sealed: sealed ?? undefined };
    inputs.set(key, catalog.newVault().open(start).input);
  }
  return inputs;
}

/** Replaces each of `keys` that no run has, if its row has a run as `rows` reads it. */
async function adoptKeys(
  context: Context,
  keys: string[],
  rows: Row[],
  query: FileQuery,
  writeNumber: WriteNumber,
) {
  const { workflow, keyColumn } = query;
  const keyCell = (input?: Json) => canonicalJson(fieldOf(input, keyColumn ?? '') ?? null, writeNumber);
  // Without its unreadable cells, the file could pass for another.
  if (!keyColumn && rows.some(({ issues }) => issues.length)) return;
  const rivals = deriveKeys(rows, query, writeNumber)
    .map((key, index) => ({ key, index, own: keys[index] ?? '' }))
    .filter(({ key, own }) => key !== own);
  const pageSize = keyColumn ? ROWS_PER_INPUT_LOOKUP : rivals.length;
  for (let start = 0; start < rivals.length; start += pageSize) {
    const page = rivals.slice(start, start + pageSize);
    const wanted = page.flatMap(({ key, own }) => [key, own]).filter(isKey);
    const stored = await (keyColumn
      ? inputsByKeys(context, workflow, wanted)
      : readIdsByKeys(context.db, workflow, wanted));
    for (const { key, index, own } of page) {
      const found = stored.get(key);
      if (found === undefined || stored.has(own)) continue;
      // The key 7 is that of the cell 007 only if its run read a number, and not the text "7".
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
export async function keysOf(context: Context, file: Rows, query: FileQuery): Promise<string[]> {
  const { workflow, keyColumn, repeat } = query;
  const { rows, columns } = file;
  if (keyColumn && repeat)
    throw Problem.of([{ path: 'repeat', message: 'cannot go with keyColumn: a key starts one run' }]);
  if (keyColumn && !columns.includes(keyColumn)) {
    throw Problem.of([{ path: 'keyColumn', message: `must be one of ${columns.slice(0, 20).join(', ')}` }]);
  }
  const keys = deriveKeys(rows, query, canonicalText);
  await adoptKeys(context, keys, rows, query, roundedText);
  for (const other of file.otherReadings?.(await inputSchemasOf(context.db, workflow)) ?? []) {
    // The engine shares this thread.
    await setImmediate();
    const itsColumn = keyColumn && other.columns[columns.indexOf(keyColumn)];
    for (const writeNumber of [canonicalText, roundedText]) {
      await adoptKeys(context, keys, other.rows, { ...query, keyColumn: itsColumn }, writeNumber);
    }
  }
  if (keyColumn) checkKeys(keys, rows, keyColumn);
  return keys;
}
