import { canonicalText, Decimal, isWhole, type Numeric } from '@/lib/core/decimal';
import { timeOfId } from '@/lib/core/id';
import { canonicalJson, isJsonObject, type Json } from '@/lib/core/json';
import type { Pace } from '@/lib/core/turns';
import { openInput } from '@/lib/engine/runs/open-run';
import type { Context } from '@/lib/features/context';
import { type FileRow, readRowsWithoutFingerprint, rememberKeyColumn, setFingerprints } from './queries';
import { keyIn, withPlainLineBreaks } from './row-keys';
import { loosely } from './table/header';

/** A workbook keeps only a double's digits of a fraction, and so did release 0.1.0. Whole numbers stay exact. */
const comparable = (number: Numeric) =>
  canonicalText(number instanceof Decimal && !isWhole(number) ? Number(number) : number);

/**
 * The same for rows that differ only as saving a file again changes them: in the order and spelling of the columns,
 * in empty cells, and in how line breaks and accents are encoded. It is stored, so it is part of the data format.
 */
export function fingerprintOf({ catalog }: Context, input: Json): string {
  const parts = isJsonObject(input)
    ? Object.entries(input)
        .filter(([, value]) => value !== null && value !== '')
        .map(([name, value]) => canonicalJson([loosely(name), value], comparable))
    : [canonicalJson([input], comparable)];
  const plain = parts.map((part) => withPlainLineBreaks(part).normalize());
  return catalog.dataKeys.digest(plain.sort().join());
}

/** The field that holds the run's key. SQL cannot store a name with a NUL. */
const keyColumnOf = (input: Json, key: string | null) =>
  Object.keys(isJsonObject(input) ? input : {}).find(
    (name) => !name.includes('\0') && keyIn(input, name) === key,
  );

/** Adds missing fingerprints. A run has none if an earlier release started it, or if the secret key has changed. */
export async function fillFingerprints(context: Context, workflow: string, pace: Pace): Promise<void> {
  const { db } = context;
  for (let page; (page = await readRowsWithoutFingerprint(db, workflow)).length;) {
    const rows: FileRow[] = [];
    const keyColumns = new Map<string, number>();
    for (const { runId, key, ...stored } of page) {
      await pace();
      const input = openInput(context.catalog, stored);
      rows.push({ runId, fingerprint: fingerprintOf(context, input) });
      const column = keyColumnOf(input, key) ?? '';
      keyColumns.set(column, Math.max(keyColumns.get(column) ?? 0, timeOfId(runId)));
    }
    // Not in a transaction, because a request has only one. In this order, a page that is cut short is done again.
    for (const [column, time] of keyColumns) await rememberKeyColumn(db, workflow, column, new Date(time));
    await setFingerprints(db, rows);
  }
}
