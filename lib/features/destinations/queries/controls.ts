import type { Sql } from '@/lib/db/database';
import type { Controls } from '@/lib/engine/admission/policy/controller';

/** Creates the row if need be, so that a destination can be capped before its first send. */
export async function updateControls(sql: Sql, name: string, change: Partial<Controls>): Promise<void> {
  const { paused, maxRate, maxConcurrency } = change;
  await sql.query(
    `insert into destination as d (name, paused, max_rate, max_concurrency) values ($1, coalesce($2, false), $3, $4)
     on conflict (name) do update set
       paused = coalesce($2, d.paused),
       resumed_at = case when not $2 then now() else d.resumed_at end,
       max_rate = case when $5 then excluded.max_rate else d.max_rate end,
       max_concurrency = case when $6 then excluded.max_concurrency else d.max_concurrency end`,
    [name, paused, maxRate, maxConcurrency, maxRate !== undefined, maxConcurrency !== undefined],
  );
}
