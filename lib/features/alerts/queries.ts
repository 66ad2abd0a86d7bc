// The SQL of the alert jobs, which every worker polls with.
import type { Sql } from '@/lib/db/database';
import type { Row } from '@/lib/db/prisma';
import type { Facts } from './find-news';

export type ChannelRow = Pick<Row<'alertChannel'>, 'id' | 'name' | 'format' | 'host' | 'sealed'>;

/** Notes the result of a send on its channel. No `error` means that it was delivered. */
export async function recordAttempt(sql: Sql, id: string, error: string | undefined): Promise<void> {
  await sql.query(
    `update alert_channel set last_error = $2::text,
       failing_since = case when $2 is not null then coalesce(failing_since, now()) end,
       last_delivered_at = case when $2 is null then now() else last_delivered_at end
     where id = $1`,
    [id, error ?? null],
  );
}

export interface ClaimedDelivery {
  id: number;
  messageId: string;
  alert: string;
  attempts: number;
  createdAt: Date;
  channel: ChannelRow;
}

/**
 * Claims each channel's oldest pending alert if it is due, so that a channel gets its alerts in order. The claim
 * postpones the alert for longer than a send can take, so a worker that loses the race finds it no longer due.
 */
export const claimDeliveries = (sql: Sql) =>
  sql.query<ClaimedDelivery>(
    `update alert_delivery delivery set attempts = attempts + 1, due_at = now() + interval '30 s'
     from alert_channel channel,
          lateral (select min(id) as id from alert_delivery where channel_id = channel.id and status = 'PENDING') oldest
     where delivery.id = oldest.id and status = 'PENDING' and due_at <= now()
     returning delivery.id, message_id as "messageId", alert, attempts, delivery.created_at as "createdAt",
               to_json(channel) as channel`,
  );

export async function deleteOldDeliveries(sql: Sql): Promise<void> {
  await sql.query(`delete from alert_delivery where created_at < now() - interval '30 days'`);
}

/** One worker at a time looks for news, and only while there is a channel. Another may take over after 15 s. */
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

/** The incidents with runs that a recovery has started again, or is about to. */
export async function selectIncidentsBeingRecovered(sql: Sql): Promise<Set<string>> {
  const rows = await sql.query<{ incident: string }>(
    `select distinct item.incident from recovery join recovery_item item on item.recovery_id = recovery.id
     where final_counts is null and item.incident is not null
       and (item.state = 'issued' or item.state = 'queued' and recovery.status = 'RUNNING')`,
  );
  return new Set(rows.map(({ incident }) => incident));
}
