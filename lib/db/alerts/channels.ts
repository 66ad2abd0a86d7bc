import type { AlertFormat } from '@/lib/core/alerts/alert';
import type { Sql } from '../database';

export interface ChannelRow {
  id: string;
  name: string;
  format: AlertFormat;
  host: string;
  sealed: string;
}

export const selectChannels = (sql: Sql) =>
  sql.query<ChannelRow & { createdAt: Date }>(
    'select id, name, format, host, sealed, created_at as "createdAt" from alert_channel order by name',
  );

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
