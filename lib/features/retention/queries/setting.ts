import type { RetentionSetting } from '@/lib/contracts/retention';
import type { Sql } from '@/lib/db/database';

/** The time before which a closed run has had its day. Null, which no time is before, if runs are kept for ever. */
export const RETENTION_CUTOFF = `(select now() - make_interval(secs => retention_days * 86400) from installation)`;

/** With `lock`, nobody else can change it until the transaction ends. */
export async function readRetention(sql: Sql, { lock = false } = {}): Promise<RetentionSetting> {
  const [row] = await sql.query<RetentionSetting>(
    `select retention_days as days, retention_set_by as "setBy" from installation ${lock ? 'for update' : ''}`,
  );
  return row ?? { days: null, setBy: null };
}

export async function writeRetention(sql: Sql, { days, setBy }: RetentionSetting): Promise<void> {
  await sql.query('update installation set retention_days = $1, retention_set_by = $2', [days, setBy]);
}

export async function countRunsClosedBefore(sql: Sql, time: Date): Promise<number> {
  const [row] = await sql.query<{ count: number }>(
    `select count(*) from run where status <> 'RUNNING' and status <> 'FAILED' and ended_at < $1`,
    [time],
  );
  return row?.count ?? 0;
}
