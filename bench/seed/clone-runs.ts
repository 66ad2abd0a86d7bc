import type { Database } from '@/lib/db/database';
import { PLAN_FENCE } from '@/lib/db/plans';
import { foldRunCounts } from '@/lib/features/monitor/queries/fold-counts';
import { indexQueuedRuns } from '@/lib/features/monitor/search/search-index';
import { inParallel } from '../support/measure';

const CHUNK = 10_000;

/** The customer of every original. A clone's is its own number, from 1 up. */
export const ORIGINAL_NUMBER = '987654321';

/** `originalOf` is SQL that gives the place in `originals`, from 0, of the run that clone `n` copies. */
export interface Cloning {
  originals: string[];
  originalOf: string;
  count: number;
  /** The clones start at even steps over this long, up to a minute ago. */
  spanMs: number;
}

const renumbered = (text: string) => `replace(${text}, '${ORIGINAL_NUMBER}', n::text)`;

const CHANGED: Record<string, string> = {
  id: 'clone_id',
  created_at: 'started',
  ended_at: 'started + (ended_at - created_at)',
  key: renumbered('key'),
  input: renumbered('input'),
  output: renumbered('output'),
};

/** Copies runs that the engine made, with their journals, and leaves the database as the background jobs and autovacuum would. */
export async function cloneRuns(
  db: Database,
  { originals, originalOf, count, spanMs }: Cloning,
): Promise<void> {
  const columns = await db.query<{ name: string }>(
    `select attname as name from pg_attribute where attrelid = 'run'::regclass and attnum > 0 and not attisdropped
     order by attnum`,
  );
  const start = Date.now() - 60_000 - spanMs;
  // `events || ''` decompresses each original's journal once, and not once for each clone.
  const statement = `
    with clones as materialized (
      select n, ($1::uuid[])[1 + ${originalOf}] as original, to_timestamp(ms / 1000.0) as started,
        (lpad(to_hex(ms), 12, '0') || overlay(overlay(left(md5(n::text), 20) placing '7' from 1) placing '8' from 5))::uuid as clone_id
      from generate_series($2::int, $3::int) n, lateral (select ${start} + n * ${spanMs}::bigint / ${count} as ms) time
    ), journals as (
      insert into journal (run_id, seq, events)
      select clone_id, seq, replace(${renumbered('events')}, '"key":"', '"key":"' || n || '-')
      from clones join (select run_id, seq, events || '' as events from journal where run_id = any($1) ${PLAN_FENCE}) j
        on run_id = original
    )
    insert into run select ${columns.map(({ name }) => CHANGED[name] ?? `"${name}"`).join()}
    from clones join (select * from run where id = any($1) ${PLAN_FENCE}) r on id = original order by n`;

  await inParallel(Math.ceil(count / CHUNK), 2, async (chunk) => {
    await db.query(statement, [originals, chunk * CHUNK + 1, Math.min(count, (chunk + 1) * CHUNK)]);
    while (await indexQueuedRuns(db));
    while (await foldRunCounts(db));
  });
  while ((await db.query('select from run_count_change limit 1')).length > 0) await foldRunCounts(db);
  await db.query('vacuum analyze');
  await db.query('checkpoint');
}
