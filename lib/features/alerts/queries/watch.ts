import type { Sql } from '@/lib/db/database';
import type { Facts } from '../find-news';

/** One worker at a time looks for news, and only while there is a channel. A turn not ended in 15 s passes on. */
export async function takeTurn(sql: Sql) {
  const [turn] = await sql.query<{ turn: number; memory: string; now: Date; since: Date }>(
    `update alert_watch set turn = turn + 1, due_at = now() + interval '15 s'
     where due_at <= now() and exists (select from alert_channel)
     returning turn, memory, now(), (select min(created_at) from alert_channel) as since`,
  );
  return turn;
}

/** Queues the alerts and remembers them in one statement, unless another worker has taken a turn meanwhile. */
export async function endTurnIfStillMine(
  sql: Sql,
  turn: number,
  memory: string,
  alerts: string[],
): Promise<void> {
  await sql.query(
    `with mine as (
       update alert_watch set memory = $2, due_at = now() + interval '1 s' where turn = $1 returning id
     )
     insert into alert_delivery (channel_id, alert)
     select channel.id, news.alert
     from mine, alert_channel channel, unnest($3::text[]) with ordinality as news(alert, position)
     order by news.position`,
    [turn, memory, alerts],
  );
}

export const selectPausedRecoveries = (sql: Sql) =>
  sql.query<Facts['pausedRecoveries'][number]>(
    `select id, action, paused_reason as reason from recovery where final_counts is null and status = 'PAUSED'`,
  );

export const selectRecentRollbacks = (sql: Sql, since: Date) =>
  sql.query<Facts['rollbacks'][number]>(
    `select id, workflow, version, previous_version as "previousVersion", reason from deployment
     where status = 'ROLLED_BACK' and ended_at >= greatest($1, now() - interval '1 day') order by ended_at`,
    [since],
  );

/** Those with runs that a recovery has started again, or is about to. */
export async function selectIncidentsBeingRecovered(sql: Sql): Promise<Set<string>> {
  const rows = await sql.query<{ incident: string }>(
    `select distinct item.incident from recovery join recovery_item item on item.recovery_id = recovery.id
     where final_counts is null and item.incident is not null
       and (item.state = 'issued' or item.state = 'queued' and recovery.status = 'RUNNING')`,
  );
  return new Set(rows.map(({ incident }) => incident));
}
