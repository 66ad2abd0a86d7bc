import type { RetentionSetting } from '@/lib/contracts/retention';
import type { Sql } from '@/lib/db/database';

/** Runs that closed before this time have expired. It is null, so that nothing matches, if runs are kept for ever. */
export const RETENTION_CUTOFF = `(select now() - make_interval(secs => retention_days * 86400) from installation)`;

/** With `lock`, nobody else can change it until the transaction ends. */
export async function readRetention(sql: Sql, { lock = false } = {}): Promise<RetentionSetting> {
  const [row] = await sql.query<RetentionSetting>(
    `select retention_days as days, retention_set_by as "setBy" from installation ${lock ? 'for update' : ''}`,
  );
  return row ?? { days: null, setBy: null };
}
