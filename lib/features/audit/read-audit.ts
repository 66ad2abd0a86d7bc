import { bind } from '@/lib/db/bind';
import { containsSql } from '@/lib/db/contains-text';
import type { Sql } from '@/lib/db/database';
import { PLAN_FENCE } from '@/lib/db/plans';

export interface AuditRow {
  id: number;
  at: Date;
  actor: string;
  action: string;
  subject: string;
  subjectName: string | null;
  reason: string;
  detail: string;
}

const SEARCHED = ['actor', 'action', 'subject', 'subject_name', 'reason', 'detail'];

/** An entry lists only its first keys, so the recoveries of the runs that have exactly this key are looked up. */
const recoveriesOfKey = (key: string) => `
  with recursive line(id, successor) as (
    select r.id, r.superseded_by from workflow w,
      lateral (select id, superseded_by from run where workflow = w.name and key = ${key} limit 1) r
    union all
    select r.id, r.superseded_by from line, lateral (select id, superseded_by from run where id = line.successor ${PLAN_FENCE}) r
  )
  select recovery_id::text from recovery_item where run_id = any(array(select id from line))`;

function mentionsSql(text: string, values: unknown[]): string {
  const inColumns = SEARCHED.map((column) => containsSql(column, text, values));
  return `${inColumns.join(' or ')} or subject in (${recoveriesOfKey(bind(values, text))})`;
}

export function readAudit(sql: Sql, limit: number, before?: string, text?: string): Promise<AuditRow[]> {
  const values: unknown[] = [limit];
  const older = before ? `id < ${bind(values, before)}` : 'true';
  return sql.query(
    `select id, at, actor, action, subject, subject_name as "subjectName", reason, detail from audit
     where ${older} and (${text ? mentionsSql(text, values) : 'true'}) order by id desc limit $1`,
    values,
  );
}
