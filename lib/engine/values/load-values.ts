import { groupBy } from '@/lib/core/group-by';
import { type Json, parseJson } from '@/lib/core/json';
import { parseInPieces } from '@/lib/core/json-pieces';
import { bytesOf, contentOf, type LargeValue, partsOf, readFrom } from '@/lib/core/large-value';
import { MIB } from '@/lib/core/limits';
import { Problem } from '@/lib/core/problem';
import { paced } from '@/lib/core/stepwise';
import { turns } from '@/lib/core/turns';
import type { Sql } from '@/lib/db/database';
import { type OutputReads, outputsNamed } from '@/lib/run/graph/output-reads';
import type { RunState } from '@/lib/run/state';
import type { Vault } from '../vault/vault';
import { readValues } from './value-rows';

/** The embedded database serves one statement at a time, so each is kept short. */
const BYTES_IN_STATEMENT = 2 * MIB;

export interface ValueSource {
  sql: Sql;
  runId: string;
  /** With a vault the values are real, for computing with. Without one they are masked, for showing. */
  vault?: Vault;
  /** The workflow whose share of the thread the parsing uses. By default, a share for all of the API's reads. */
  workflow?: string;
}

function* inSlices(sameValues: Iterable<LargeValue[]>): Generator<string[]> {
  let [ids, bytes]: [string[], number] = [[], 0];
  for (const [value] of sameValues) {
    if (ids.length > 0 && bytes + value!.bytes > BYTES_IN_STATEMENT) {
      yield ids;
      [ids, bytes] = [[], 0];
    }
    ids.push(value!.reference.id);
    bytes += value!.bytes;
  }
  if (ids.length > 0) yield ids;
}

/** Throws a Problem if a value is no longer stored. The caller must bound their total size. */
export async function loadValues(
  { sql, runId, vault, workflow = 'reads' }: ValueSource,
  values: LargeValue[],
): Promise<Map<LargeValue, Json>> {
  const byId = groupBy(values, ({ reference }) => reference.id);
  const contents = new Map<LargeValue, Json>();
  const pace = turns.pacer(workflow);
  for (const ids of inSlices(byId.values())) {
    const rows = await readValues(sql, runId, ids);
    if (rows.length < ids.length) throw new Problem(404, 'A value that the run stored is no longer there');
    for (const { id, json, sealed } of rows) {
      const masked = await parseInPieces(json, pace, { parse: parseJson });
      const content = vault && sealed ? await paced(vault.openValue(masked, sealed), pace) : masked;
      for (const value of byId.get(id) ?? []) contents.set(value, content);
    }
  }
  return contents;
}

/** Adds the large outputs that `reads` names to `state.outputs`, as many as fit in `mostBytes`. False if some did not. */
export async function loadOutputs(
  source: ValueSource,
  state: RunState,
  reads: OutputReads,
  mostBytes: number,
): Promise<boolean> {
  const named = [...outputsNamed(reads, state.deferredOutputs)];
  let room = mostBytes;
  const fitting = named.filter(([, output]) => {
    const bytes = bytesOf(partsOf(output));
    if (bytes > room) return false;
    room -= bytes;
    return true;
  });
  const parts = fitting.flatMap(([, output]) => partsOf(output));
  const read = readFrom(await loadValues(source, parts));
  for (const [name, output] of fitting) state.outputs[name] = contentOf(output, read);
  return fitting.length === named.length;
}
