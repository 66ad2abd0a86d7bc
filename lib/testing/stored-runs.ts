import { v7 } from 'uuid';
import type { Sql } from '@/lib/db/database';

/** Columns of `run`, with times as epoch milliseconds. */
export type StoredRun = { created_at: number; ended_at?: number | null } & Record<string, unknown>;

const DEFAULTS = {
  workflow: 'stored',
  version: 1,
  generation: 0,
  status: 'SUCCEEDED',
  trigger: 'api',
  input: '{}',
};

/** Writes runs straight into the table, for ages and numbers that a test cannot wait for. Gives their ids. */
export async function storeRuns(sql: Sql, runs: StoredRun[]): Promise<string[]> {
  const rows = runs.map(({ created_at, ended_at = created_at, ...columns }) => ({
    ...DEFAULTS,
    id: v7({ msecs: created_at }),
    created_at: new Date(created_at),
    ended_at: ended_at === null ? null : new Date(ended_at),
    ...columns,
  }));
  // Columns that no row names keep their defaults.
  const columns = [...new Set(rows.flatMap(Object.keys))].join();
  await sql.query(
    `insert into run (${columns}) select ${columns} from json_populate_recordset(null::run, $1)`,
    [JSON.stringify(rows)],
  );
  return rows.map((row) => row.id);
}

/** The columns of a run that failed for a cause of its own. */
export function failedOf(incident: string, failure: Record<string, unknown> = {}) {
  const error = {
    vertex: 'charge',
    kind: 'http_error',
    effect: 'none',
    message: 'It failed',
    destination: undefined,
    ...failure,
  };
  const { kind, effect, destination } = error;
  return { status: 'FAILED', incident, kind, effect, destination, error: JSON.stringify(error) };
}
