import type { Sql } from '@/lib/db/database';
import { jsonLines, jsonTexts, plain, table, texts } from '../commits/columns';

export interface ValueRow {
  id: string;
  /** Masked. `sealed` holds the originals. */
  json: string;
  sealed?: string | null;
}

/** Events or mail as they are stored, and the new large values that they refer to. */
export interface SealedRecords {
  json: string;
  values: ValueRow[];
}

export const VALUE_ROWS = table<ValueRow & { runId: string }>({
  value_run_ids: plain('uuid', ({ runId }) => runId),
  value_ids: texts(({ id }) => id),
  value_jsons: jsonTexts(({ json }) => json),
  value_seals: jsonTexts(({ sealed }) => sealed ?? undefined),
});

/** An id is a digest, so a value that the run has stored before is left out. */
export const INSERT_VALUES = `
  insert into large_value (run_id, id, json, sealed)
  select * from unnest(value_run_ids, value_ids, ${jsonLines('value_jsons')}, ${jsonLines('value_seals')})
    as v(run_id, id, json, sealed)
  where duplicates is null or v.run_id <> all(duplicates)
  on conflict do nothing;`;

export async function insertValue(sql: Sql, runId: string, { id, json, sealed }: ValueRow): Promise<void> {
  await sql.query(
    'insert into large_value (run_id, id, json, sealed) values ($1, $2, $3, $4) on conflict do nothing',
    [runId, id, json, sealed],
  );
}

export function readValues(sql: Sql, runId: string, ids: string[]): Promise<ValueRow[]> {
  return sql.query('select id, json, sealed from large_value where run_id = $1 and id = any($2::text[])', [
    runId,
    ids,
  ]);
}
