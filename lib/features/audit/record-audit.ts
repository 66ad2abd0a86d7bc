import { clock } from '@/lib/core/clock';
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

/** Call it in the transaction that makes the change. */
export async function recordAudit(sql: Sql, record: AuditRecord): Promise<void> {
  const data = { ...record, at: new Date(clock.now()), detail: stringifyJson(record.detail ?? null) };
  await sql.prisma.audit.createMany({ data });
}
