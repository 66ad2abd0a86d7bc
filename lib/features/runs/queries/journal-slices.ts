import { LIMITS, MIB } from '@/lib/core/limits';
import type { Sql } from '@/lib/db/database';
import { PLAN_FENCE } from '@/lib/db/plans';
import { JOURNAL_TEXT, parseJournal } from '@/lib/engine/claims/load-runs';
import type { RunEvent } from '@/lib/run/events';

/** One statement reads about this much, so that neither the database nor the thread is held for long. */
const SLICE = { rows: 2000, bytes: MIB };

/** How much of a journal there is, or has been read. */
export interface JournalSize {
  rows: number;
  bytes: number;
}

/** Joins `journal_size` to `run r`. A value's length is in its row, so this reads none of the text. */
export const JOIN_JOURNAL_SIZE = `cross join lateral (
  select rows, bytes, rows <= ${SLICE.rows} and bytes <= ${SLICE.bytes} as is_short from (select
    (select coalesce(max(j.seq) + 1, 0) from journal j where j.run_id = r.id) as rows,
    (select coalesce(sum(octet_length(j.events)), 0) from journal j where j.run_id = r.id and j.seq < ${SLICE.rows}) as bytes
    ${PLAN_FENCE}) s) journal_size`;

export const JOURNAL_START_COLUMNS = `journal_size.rows as "journalRows",
  not journal_size.is_short and journal_size.bytes <= ${LIMITS.loadBytes} as "isJournalLong",
  case when journal_size.is_short then ${JOURNAL_TEXT} end as "journalText"`;

/** A short journal comes whole, and a long one is read in slices. One that is too large to read counts as empty. */
export interface JournalStart {
  journalRows: number;
  isJournalLong: boolean;
  journalText: string | null;
}

/**
 * The events from `read.rows` up to row `rows`. A journal only grows, so these are as they were when it had that many.
 * `read` is advanced with each slice. It ends early past the most that is ever read.
 */
export async function* journalSlices(
  sql: Sql,
  id: string,
  read: JournalSize,
  rows: number,
): AsyncGenerator<RunEvent[]> {
  while (read.rows < rows && read.bytes <= LIMITS.loadBytes) {
    const [slice] = await sql.query<{ events: string | null; last: number }>(
      `select string_agg(events, E'\\n' order by seq) as events, max(seq) as last from (
         select seq, events, sum(octet_length(events)) over (order by seq) - octet_length(events) as before
         from journal where run_id = $1 and seq >= $2 and seq < $3) j
       where before < ${SLICE.bytes}`,
      [id, read.rows, Math.min(rows, read.rows + SLICE.rows)],
    );
    if (!slice?.events) return;
    read.rows = slice.last + 1;
    read.bytes += slice.events.length;
    yield parseJournal(slice.events).flat();
  }
}
