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
  const { actor, action, subject, subjectName, reason, detail = null } = record;
  await sql.prisma.audit.createMany({
    data: {
      at: new Date(clock.now()),
      actor,
      action,
      subject,
      subjectName,
      reason,
      detail: stringifyJson(detail),
    },
  });
}
