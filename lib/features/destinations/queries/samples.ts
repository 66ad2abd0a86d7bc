import type { DestinationSample } from '@/lib/contracts/destinations';
import type { Sql } from '@/lib/db/database';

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
  return rows.map((row) => ({ ...row, at: row.at.toISOString() }));
}
