import type { FileQuery } from '@/lib/contracts/triggers';
import type { Sql } from '@/lib/db/database';
import { readRunsByFingerprints } from '@/lib/db/files/file-rows';
import { readKeyColumns } from '@/lib/db/files/key-columns';
import { readIdsByKeys } from '@/lib/db/runs/read-by-keys';
import { loosely } from '../table-file/header';
import type { Rows } from '../table-file/rows';
import { isKey, keyIn } from './row-keys';

export interface IdentifiedRows extends Rows {
  keys: string[];
  /** For each row, one for each way in which the workflow's versions read it. The live version's is first. */
  fingerprints: string[][];
}

/** Both map a row's index to the id of its earlier run. */
export interface EarlierRuns {
  /** Rows that have surely been started. They never start again. */
  known: Map<number, string>;
  /** Rows that look like started ones, but may be meant to run again, as the same fee does next month. */
  repeats: Map<number, string>;
}

async function byKeys(sql: Sql, workflow: string, keys: [index: number, key: string][]) {
  const usable = keys.filter(([, key]) => isKey(key));
  const ids = await readIdsByKeys(
    sql,
    workflow,
    usable.map(([, key]) => key),
  );
  return new Map(usable.flatMap(([index, key]) => (ids.has(key) ? [[index, ids.get(key)!] as const] : [])));
}

/** Each run answers for one row, so a file that holds a row twice needs two earlier runs. */
async function byContent(sql: Sql, query: FileQuery, fingerprints: string[][], known: Map<number, string>) {
  const wanted = new Map<string, number>();
  for (const print of fingerprints.flat()) wanted.set(print, (wanted.get(print) ?? 0) + 1);
  // With a key column, an equal row is the same row under any label.
  const label = (!query.keyColumn && query.repeat) || undefined;
  const taken = new Set(known.values());
  const free = new Map<string, string[]>();
  for (const { fingerprint, runId } of await readRunsByFingerprints(sql, query.workflow, label, wanted)) {
    if (!free.has(fingerprint)) free.set(fingerprint, []);
    if (!taken.has(runId)) free.get(fingerprint)!.push(runId);
  }
  const found = new Map<number, string>();
  fingerprints.forEach((prints, index) => {
    const runIds = prints.map((print) => free.get(print)).find((ids) => ids?.length);
    if (runIds && !known.has(index)) found.set(index, runIds.shift()!);
  });
  return found;
}

/** The file's column that an earlier upload had under this name. */
export const columnNamed = (columns: string[], name: string) =>
  columns.find((column) => column === name) ?? columns.find((column) => loosely(column) === loosely(name));

/** Finds a row's earlier run by its key, by its content, or by a column that keyed an earlier file. */
export async function findEarlierRuns(
  sql: Sql,
  query: FileQuery,
  file: IdentifiedRows,
): Promise<EarlierRuns> {
  const { workflow, keyColumn, repeat } = query;
  const { rows, columns, keys, fingerprints } = file;
  const known = await byKeys(sql, workflow, [...keys.entries()]);
  const repeats = new Map<number, string>();
  if (known.size === rows.length) return { known, repeats };

  const alike = await byContent(sql, query, fingerprints, known);
  // A row with a key column says who it is, and a file with nothing new in it is the same file.
  const isSure = Boolean(keyColumn) || known.size + alike.size === rows.length;
  for (const [index, runId] of alike) (isSure ? known : repeats).set(index, runId);

  for (const name of repeat ? [] : await readKeyColumns(sql, workflow)) {
    const column = name && columnNamed(columns, name);
    if (!column || column === keyColumn) continue;
    const open = [...rows.entries()].filter(([index]) => !known.has(index) && !repeats.has(index));
    const found = await byKeys(
      sql,
      workflow,
      open.map(([index, { input }]) => [index, keyIn(input, column)]),
    );
    for (const [index, runId] of found) repeats.set(index, runId);
  }
  return { known, repeats };
}
