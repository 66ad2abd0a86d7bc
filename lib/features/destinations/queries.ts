import { type Destination, type DestinationSample, SAMPLE_SECONDS } from '@/lib/contracts/destinations';
import type { Sql } from '@/lib/db/database';
import { START_RATE } from '@/lib/engine/admission/policy/adaptive-rate';
import type { OpenCircuits } from '@/lib/engine/admission/policy/circuit-breakers';
import { withIsoTimes } from '@/lib/features/iso-times';

type Times = 'heldUntil' | 'lastSuccessAt' | 'lastFailureAt';
type Row = Omit<Destination, Times | 'heldRoutes'> &
  Record<Times, Date | null> & { heldRoutes: string | null };

export interface DestinationQuery {
  name?: string;
  /** Part of the name. */
  q?: string;
  /** A `positionOf`. */
  after?: string;
  limit: number;
}

const ORDER: Destination['state'][] = ['DOWN', 'THROTTLED', 'PAUSED', 'HEALTHY'];

/** A destination's place in the list, as a cursor. Destinations in trouble come first. */
export const positionOf = ({ state, name }: Destination) => `${ORDER.indexOf(state) + 1}${name}`;

export async function selectDestinations(sql: Sql, query: DestinationQuery): Promise<Destination[]> {
  const rows = await sql.query<Row>(
    `with judged as (
       select d.*, case
           when paused then 'PAUSED'
           when down then 'DOWN'
           when cut_rate is not null then 'THROTTLED'
           else 'HEALTHY' end as state
       from destination d
       where ($1::text is null or name = $1) and ($2::text is null or strpos(lower(name), lower($2)) > 0)
     ), page as (
       select * from (select *, (array_position($6::text[], state) || name) collate "C" as position from judged) placed
       where $3::text is null or position > $3 order by position limit $4
     )
     select name, state, paused, max_rate as "maxRate", max_concurrency as "maxConcurrency",
       case when paused then 0 else round(least(max_rate, coalesce(cut_rate, now.rate, $5))::numeric, 2) end as rate,
       coalesce(now.in_flight, 0) as "inFlight",
       coalesce(now.waiting, 0) + (select count(*) from live_run where lane = page.name) as waiting,
       case when held_until > now() then held_until end as "heldUntil", held_routes as "heldRoutes",
       last_success_at as "lastSuccessAt", last_failure_at as "lastFailureAt"
     from page, lateral (
       select sum(rate) as rate, sum(in_flight) as in_flight, sum(waiting) as waiting
       from (select distinct on (worker) * from destination_sample
             where destination = page.name and at > now() - interval '3 seconds' order by worker, at desc) latest
     ) now
     order by position`,
    [query.name, query.q, query.after, query.limit, START_RATE, ORDER],
  );
  return rows.map((row) => ({
    ...withIsoTimes(row),
    heldRoutes: Object.entries(JSON.parse(row.heldRoutes ?? '{}') as OpenCircuits).map(
      ([route, { message }]) => ({ route, message }),
    ),
  }));
}

/** A sample for each second, idle ones too, summed over all workers. It stops short of reports that are still due. */
export async function selectSamples(sql: Sql, name: string, seconds: number): Promise<DestinationSample[]> {
  const rows = await sql.query<Omit<DestinationSample, 'at'> & { at: Date }>(
    `select second as at, round((max(rate) filter (where limited))::numeric, 2) as rate,
       coalesce(sum(succeeded), 0) as succeeded, coalesce(sum(rejected), 0) as rejected,
       coalesce(sum(failed), 0) as failed, coalesce(sum(in_flight), 0) as "inFlight"
     from generate_series($2::int, 1, -1) ago
     cross join lateral (select date_trunc('second', now() - interval '400 ms') - ago * interval '1 second' as second) tick
     left join destination_sample on destination = $1 and at = second
     group by second order by second`,
    [name, seconds],
  );
  return rows.map(withIsoTimes);
}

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
