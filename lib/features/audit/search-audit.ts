import { bind } from '@/lib/db/bind';
import { containsSql } from '@/lib/db/contains-text';
import type { Sql } from '@/lib/db/database';
import { PLAN_FENCE } from '@/lib/db/plans';

const SEARCHED = ['actor', 'action', 'subject', 'subject_name', 'reason', 'detail'];

/**
 * Selects the recoveries of the runs that have exactly this key, and of the runs that started them over. A recovery's
 * audit entry lists only its first few keys, so a search of the text would miss the others.
 */
const recoveriesOfKey = (key: string) => `
  with recursive lineage(id, successor) as (
    select r.id, r.superseded_by from workflow w,
      lateral (select id, superseded_by from run where workflow = w.name and key = ${key} limit 1) r
    union all
    select r.id, r.superseded_by from lineage, lateral (select id, superseded_by from run where id = lineage.successor ${PLAN_FENCE}) r
  )
  select recovery_id::text from recovery_item where run_id = any(array(select id from lineage))`;

/** The ids of the newest entries that mention `text`, below the id `before`. */
export async function searchAudit(sql: Sql, text: string, limit: number, before?: string): Promise<number[]> {
  const values: unknown[] = [limit];
  const inColumns = SEARCHED.map((column) => containsSql(column, text, values));
  const rows = await sql.query<{ id: number }>(
    `select id from audit where ${before ? `id < ${bind(values, before)}` : 'true'}
       and (${inColumns.join(' or ')} or subject in (${recoveriesOfKey(bind(values, text))}))
     order by id desc limit $1`,
    values,
  );
  return rows.map(({ id }) => id);
}
