import type { AlertDelivery } from '@/lib/contracts/alerts';
import type { Sql } from '@/lib/db/database';
import type { ChannelRow } from './channels';

export interface ClaimedDelivery {
  id: number;
  messageId: string;
  alert: string;
  attempts: number;
  createdAt: Date;
  channel: ChannelRow;
}

/**
 * The oldest pending alert of each channel, if it is due, so that a channel hears things in order. The claim
 * lasts longer than a send can, and a worker that loses the race finds the row no longer due.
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

export async function settleDeliveryIfStillMine(
  sql: Sql,
  { id, attempts }: ClaimedDelivery,
  outcome: { status: AlertDelivery['status']; error?: string; waitSeconds?: number },
): Promise<void> {
  await sql.query(
    `update alert_delivery set status = $3, error = $4, due_at = now() + make_interval(secs => $5)
     where id = $1 and attempts = $2`,
    [id, attempts, outcome.status, outcome.error ?? null, outcome.waitSeconds ?? 0],
  );
}

export const selectNewestDeliveries = (sql: Sql) =>
  sql.query<Omit<AlertDelivery, 'type' | 'text' | 'createdAt'> & { alert: string; createdAt: Date }>(
    `select message_id as id, channel.name as channel, alert, status, attempts, error,
            delivery.created_at as "createdAt"
     from alert_delivery delivery join alert_channel channel on channel.id = channel_id
     order by delivery.id desc limit 50`,
  );

export async function deleteOldDeliveries(sql: Sql): Promise<void> {
  await sql.query(`delete from alert_delivery where created_at < now() - interval '30 days'`);
}
