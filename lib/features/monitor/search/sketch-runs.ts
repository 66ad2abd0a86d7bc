import type { Database, Sql } from '@/lib/db/database';
import { SHORT_ID } from './search';
import { TextSketch } from './text-sketch';

const BATCH = 500;
/** Two rows with this many ids fill a page. */
const RUNS_IN_SKETCH = 100;
/** More text than this would set most of a sketch's bits by itself. */
const LONGEST_TEXT = 16_384;
const EXPIRY_BATCH = 100;

const TAKE = `
  with taken as (
    delete from run_unsketched
    where ctid = any(array(select ctid from run_unsketched limit ${BATCH} for update skip locked))
    returning run_id
  )
  select id, case when octet_length(input) + coalesce(octet_length(error), 0) <= ${LONGEST_TEXT}
    then concat_ws(' ', right(id::text, ${SHORT_ID}), key, original_key, input, error) end as text
  from run where id = any(array(select run_id from taken))`;

interface Group {
  ids: string[];
  sketch?: TextSketch;
}

function groupRuns(runs: { id: string; text: string | null }[]): Group[] {
  const sketched: Group[] = [];
  const tooLong: Group[] = [];
  for (const { id, text } of runs) {
    const groups = text === null ? tooLong : sketched;
    let group = groups.at(-1);
    if (!group || group.ids.length === RUNS_IN_SKETCH || group.sketch?.isFull) {
      groups.push((group = { ids: [], sketch: text === null ? undefined : new TextSketch() }));
    }
    group.ids.push(id);
    group.sketch?.add(text ?? '');
  }
  return [...sketched, ...tooLong];
}

/** Sketches one batch of runs, if a whole one is waiting. Says whether it did. */
export async function sketchRuns(db: Database): Promise<boolean> {
  if ((await db.query(`select from run_unsketched offset ${BATCH - 1} limit 1`)).length === 0) return false;
  return db.transaction(async (sql) => {
    const groups = groupRuns(await sql.query(TAKE));
    await sql.query(
      'insert into run_sketch (bits, run_ids) select bits, ids::uuid[] from unnest($1::bytea[], $2::text[]) g(bits, ids)',
      [groups.map(({ sketch }) => sketch?.bytes ?? null), groups.map(({ ids }) => `{${ids.join()}}`)],
    );
    return groups.length > 0;
  });
}

/** Drops a batch of old sketches, and queues again those of their runs that remain. Says whether more may be due. */
export async function expireSketches(sql: Sql, madeBefore: Date): Promise<boolean> {
  const [result] = await sql.query<{ expired: number }>(
    `with expired as (
       delete from run_sketch
       where id = any(array(select id from run_sketch order by id limit ${EXPIRY_BATCH})) and made_at < $1
       returning run_ids
     ), queued as (
       insert into run_unsketched select id from run where id = any(array(select unnest(run_ids) from expired))
     )
     select count(*) as expired from expired`,
    [madeBefore],
  );
  return result?.expired === EXPIRY_BATCH;
}
