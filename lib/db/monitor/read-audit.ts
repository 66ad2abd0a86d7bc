import type { Sql } from '../database';
import { bind } from '../bind';
import { containsSql } from '../runs/search';

export interface AuditRow {
  id: number;
  at: Date;
  actor: string;
  action: string;
  subject: string;
  reason: string;
  detail: string;
}

const SEARCHED = ['actor', 'action', 'subject', 'reason', 'detail'];

export function readAudit(sql: Sql, limit: number, before?: string, text?: string): Promise<AuditRow[]> {
  const values: unknown[] = [limit];
  const older = before ? `id < ${bind(values, before)}` : 'true';
  const found = text ? SEARCHED.map((column) => containsSql(column, text, values)).join(' or ') : 'true';
  return sql.query(`select * from audit where ${older} and (${found}) order by id desc limit $1`, values);
}
