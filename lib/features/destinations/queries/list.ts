import type { Destination } from '@/lib/contracts/destinations';
import type { Sql } from '@/lib/db/database';
import { START_RATE } from '@/lib/engine/admission/policy/adaptive-rate';
import type { OpenCircuits } from '@/lib/engine/admission/policy/circuit-breakers';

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

/** Its place in the list, where those in trouble come first. */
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
    ...row,
    heldUntil: row.heldUntil?.toISOString() ?? null,
    heldRoutes: Object.entries(JSON.parse(row.heldRoutes ?? '{}') as OpenCircuits).map(
      ([route, { message }]) => ({ route, message }),
    ),
    lastSuccessAt: row.lastSuccessAt?.toISOString() ?? null,
    lastFailureAt: row.lastFailureAt?.toISOString() ?? null,
  }));
}
