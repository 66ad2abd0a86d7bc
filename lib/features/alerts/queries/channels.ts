import type { AlertFormat } from '@/lib/core/alert';
import type { Sql } from '@/lib/db/database';

export interface ChannelRow {
  id: string;
  name: string;
  format: AlertFormat;
  host: string;
  sealed: string;
}

interface ChannelHistory {
  createdAt: Date;
  lastDeliveredAt: Date | null;
  failingSince: Date | null;
  lastError: string | null;
}

export const selectChannels = (sql: Sql) =>
  sql.query<ChannelRow & ChannelHistory>(
    `select id, name, format, host, sealed, created_at as "createdAt", last_delivered_at as "lastDeliveredAt",
       failing_since as "failingSince", last_error as "lastError"
     from alert_channel order by name`,
  );

/** With no `error`, the receiver took it. */
export async function recordAttempt(sql: Sql, id: string, error: string | undefined): Promise<void> {
  await sql.query(
    `update alert_channel set last_error = $2::text,
       failing_since = case when $2 is not null then coalesce(failing_since, now()) end,
       last_delivered_at = case when $2 is null then now() else last_delivered_at end
     where id = $1`,
    [id, error ?? null],
  );
}

/** False if the name is taken. */
export async function insertChannel(
  sql: Sql,
  { id, name, format, host, sealed }: ChannelRow,
): Promise<boolean> {
  const rows = await sql.query(
    `insert into alert_channel (id, name, format, host, sealed) values ($1, $2, $3, $4, $5)
     on conflict do nothing returning id`,
    [id, name, format, host, sealed],
  );
  return rows.length > 0;
}

/** Gives its name, if there was one. */
export async function deleteChannel(sql: Sql, id: string): Promise<string | undefined> {
  const [channel] = await sql.query<{ name: string }>(
    'delete from alert_channel where id = $1 returning name',
    [id],
  );
  return channel?.name;
}
