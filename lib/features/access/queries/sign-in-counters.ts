import type { Sql } from '@/lib/db/database';

/** Adds one attempt, in a new window if the last has ended. */
export async function countAttempt(sql: Sql, key: string, emailHash: string | null, windowSeconds: number) {
  const [counter] = await sql.query<{ attempts: number; secondsLeft: number }>(
    `insert into sign_in_counter as counter (key, email_hash, attempts, ends_at)
     values ($1, $2, 1, now() + make_interval(secs => $3))
     on conflict (key) do update set
       attempts = case when counter.ends_at > now() then counter.attempts + 1 else 1 end,
       ends_at = case when counter.ends_at > now() then counter.ends_at else excluded.ends_at end
     returning attempts, ceil(extract(epoch from ends_at - now()))::int as "secondsLeft"`,
    [key, emailHash, windowSeconds],
  );
  return counter!;
}

export async function uncountAttempt(sql: Sql, key: string): Promise<void> {
  await sql.query('update sign_in_counter set attempts = attempts - 1 where key = $1 and attempts > 0', [
    key,
  ]);
}

export async function deleteCountersOf(sql: Sql, emailHash: string): Promise<void> {
  await sql.query('delete from sign_in_counter where email_hash = $1', [emailHash]);
}
