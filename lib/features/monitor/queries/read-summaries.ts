import { MIB } from '@/lib/core/limits';
import type { RunFilter } from '@/lib/core/run-filter';
import type { Sql } from '@/lib/db/database';
import { RUN_HEADER_COLUMNS, type RunSummaryRow } from '@/lib/features/runs';
import { dimensionFilterSql } from './filter';

const PAGE_BYTES = 8 * MIB;

/** What `brief` keeps of a payload. */
export const BRIEF_CHARACTERS = 1000;

const whole = { text: (column: string) => column, bytes: (column: string) => `octet_length(${column})` };

// A cut payload becomes a JSON string, so that it parses like a whole one.
const cut = {
  text: (column: string) =>
    `case when octet_length(${column}) > ${BRIEF_CHARACTERS}
     then to_json(substr(${column}, 1, ${BRIEF_CHARACTERS}) || '…')::text else ${column} end`,
  bytes: () => String(BRIEF_CHARACTERS),
};

/**
 * Reads the first of `ids` that fit in memory together, at least one, and says how many ids that used up.
 * A run that has left the filter since its id was found is left out.
 */
export async function readSummaries(
  sql: Sql,
  ids: string[],
  filter: RunFilter,
  brief = false,
): Promise<{ rows: RunSummaryRow[]; used: number }> {
  if (ids.length === 0) return { rows: [], used: 0 };
  const { text, bytes } = brief ? cut : whole;
  const values: unknown[] = [ids];
  const size = `${bytes('input')} + coalesce(${bytes('output')}, 0) + coalesce(octet_length(error), 0)`;
  const rows = await sql.query<RunSummaryRow & { fills: boolean }>(
    `select ${RUN_HEADER_COLUMNS}, ${text('r.input')} as input, ${text('r.output')} as output,
       total >= ${PAGE_BYTES} as fills
     from (
       select *, ${size} as bytes, sum(${size}) over (order by id desc) as total
       from run r where id = any($1) and ${dimensionFilterSql(filter, values)}
     ) r
     where total - bytes < ${PAGE_BYTES} order by id desc`,
    values,
  );
  const last = rows.at(-1);
  return { rows, used: last?.fills ? ids.indexOf(last.id) + 1 : ids.length };
}
