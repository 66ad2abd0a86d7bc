import { stringifyJson } from '@/lib/core/json';
import type { Sql } from '@/lib/db/database';

/** The actors of changes that no user or token made. */
export const ACTORS = { seawall: 'seawall', commandLine: 'command line' } as const;

export interface AuditRecord {
  actor: string;
  /** `noun.verb`: `recovery.retry`, `secret.set`. */
  action: string;
  subject: string;
  /** The subject in words, where it is an id. */
  subjectName?: string | null;
  reason?: string;
  detail?: unknown;
}

/** Call it in the transaction that makes the change. It is SQL so that the database, not this machine, dates the entry. */
export async function recordAudit(sql: Sql, record: AuditRecord): Promise<void> {
  await sql.query(
    'insert into audit (actor, action, subject, subject_name, reason, detail) values ($1, $2, $3, $4, $5, $6)',
    [
      record.actor,
      record.action,
      record.subject,
      record.subjectName ?? null,
      record.reason ?? '',
      stringifyJson(record.detail ?? null),
    ],
  );
}
