import type { Sql } from '@/lib/db/database';

export async function selectTotals(sql: Sql) {
  const [totals] = await sql.query<
    Record<'workers' | 'pausedRecoveries' | 'pendingAlerts' | 'failingChannels', number>
  >(
    `select (select count(*) from worker) as workers,
            (select count(*) from recovery where final_counts is null and status = 'PAUSED') as "pausedRecoveries",
            (select count(*) from alert_delivery where status = 'PENDING') as "pendingAlerts",
            (select count(*) from alert_channel where failing_since is not null) as "failingChannels"`,
  );
  return totals!;
}
