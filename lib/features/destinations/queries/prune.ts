import { SAMPLE_SECONDS } from '@/lib/contracts/destinations';
import type { Sql } from '@/lib/db/database';

/** Run data can name any number of hosts. */
const MAX_IDLE_DESTINATIONS = 10_000;

/** Removes old samples, and destinations without controls that are long idle or beyond the newest 10,000. */
export async function pruneDestinations(sql: Sql): Promise<void> {
  await sql.query(`delete from destination_sample where at < now() - $1 * interval '1 second'`, [
    SAMPLE_SECONDS,
  ]);
  await sql.query(
    `with idle as (
       select name, greatest(last_success_at, last_failure_at) as used_at,
         row_number() over (order by greatest(last_success_at, last_failure_at) desc nulls last) as place
       from destination
     )
     delete from destination where name in (
       select name from destination d
       where name in (select name from idle where place > $1 or used_at < now() - interval '30 days')
         and not paused and max_rate is null and max_concurrency is null
         and not exists (select from worker where id = d.keeper)
       for update skip locked
     )`,
    [MAX_IDLE_DESTINATIONS],
  );
}
