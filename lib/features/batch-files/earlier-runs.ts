import type { FileQuery } from '@/lib/contracts/triggers';
import { groupBy } from '@/lib/core/group-by';
import { Problem } from '@/lib/core/problem';
import type { Sql } from '@/lib/db/database';
import { readIdsByKeys } from '@/lib/engine/runs/read-by-keys';
import type { Context } from '@/lib/features/context';
import { readKeyColumns, readRunsByFingerprints } from './queries';
import { columnNamed, findForeignKeys, isKey, keyIn } from './row-keys';
import { loosely } from './table/header';
import type { Rows } from './table/rows';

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

async function byKeys(sql: Sql, workflow: string, keys: string[]): Promise<Map<number, string>> {
  const ids = await readIdsByKeys(sql, workflow, keys.filter(isKey));
  return new Map(keys.flatMap((key, index) => (ids.has(key) ? [[index, ids.get(key)!] as const] : [])));
}

/** Matches rows to earlier runs by content. Each run matches one row, so a row that appears twice needs two runs. */
async function byContent(sql: Sql, query: FileQuery, fingerprints: string[][], known: Map<number, string>) {
  const wanted = new Map<string, number>();
  for (const print of fingerprints.flat()) wanted.set(print, (wanted.get(print) ?? 0) + 1);
  // With a key column, an equal row is the same row under any label.
  const label = (!query.keyColumn && query.repeat) || undefined;
  const taken = new Set(known.values());
  const runs = await readRunsByFingerprints(sql, query.workflow, label, wanted);
  const unmatched = runs.filter(({ runId }) => !taken.has(runId));
  const free = groupBy(unmatched, ({ fingerprint }) => fingerprint);
  const found = new Map<number, string>();
  fingerprints.forEach((prints, index) => {
    const alike = prints.map((print) => free.get(print)).find((group) => group?.length);
    if (alike && !known.has(index)) found.set(index, alike.shift()!.runId);
  });
  return found;
}

/** A new row cannot start under a key that another row's run has, and must not count as started. */
function refuseForeignKeys(
  { rows, keys }: IdentifiedRows,
  foreign: Map<string, string>,
  known: Map<number, string>,
): void {
  for (const [index, key] of keys.entries()) {
    if (!foreign.has(key) || known.has(index)) continue;
    const fault = `"${key}" in ${rows[index]?.place} is the key of a run that had it in the column ${foreign.get(key)}`;
    throw Problem.of([{ path: 'keyColumn', message: `${fault}. Choose another key column, or none` }]);
  }
}

/** Finds a row's earlier run by its key, by its content, or by a column that keyed an earlier file. */
export async function findEarlierRuns(
  context: Context,
  sql: Sql,
  query: FileQuery,
  file: IdentifiedRows,
): Promise<EarlierRuns> {
  const { workflow, keyColumn } = query;
  const usedColumns = (await readKeyColumns(sql, workflow)).filter(Boolean);

  /** Keys from all columns share one namespace, so a run is checked for its column: invoice 7 is not customer 7. */
  async function byColumn(column: string | undefined, keys: string[]) {
    const found = await byKeys(sql, workflow, keys);
    const others = column ? usedColumns.filter((other) => loosely(other) !== loosely(column)) : [];
    const foundKeys = [...found.keys()].map((index) => keys[index]!);
    const foreign = await findForeignKeys(context, sql, workflow, foundKeys, column ?? '', others);
    return { found: new Map([...found].filter(([index]) => !foreign.has(keys[index]!))), foreign };
  }

  const { found: known, foreign } = await byColumn(keyColumn, file.keys);
  const repeats = new Map<number, string>();
  if (known.size === file.rows.length) return { known, repeats };

  const keyedBefore = new Map<number, string>();
  for (const name of query.repeat ? [] : usedColumns) {
    const column = columnNamed(file.columns, name);
    if (!column || column === keyColumn) continue;
    const keys = file.rows.map(({ input }) => keyIn(input, column));
    for (const [index, runId] of (await byColumn(column, keys)).found) keyedBefore.set(index, runId);
  }
  for (const [index, runId] of await byContent(sql, query, file.fingerprints, known)) {
    // A row with a key identifies its work, so an equal row is that same work and not a possible repeat.
    (keyColumn || keyedBefore.has(index) ? known : repeats).set(index, runId);
  }
  for (const [index, runId] of keyedBefore) if (!known.has(index)) repeats.set(index, runId);
  refuseForeignKeys(file, foreign, known);
  return { known, repeats };
}
