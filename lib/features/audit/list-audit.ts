import type { AuditEntry } from '@/lib/contracts/audit';
import { parseJson } from '@/lib/core/json';
import type { Context } from '@/lib/features/context';
import { pageOf } from '@/lib/features/page-of';
import { readAudit } from './read-audit';

export async function listAudit(
  { db }: Pick<Context, 'db'>,
  { limit, cursor, q }: { limit: number; cursor?: string; q?: string },
): Promise<{ items: AuditEntry[]; nextCursor: string | null }> {
  const rows = await readAudit(db.reports, limit + 1, cursor, q);
  const items = rows.map((row) => ({
    ...row,
    id: String(row.id),
    at: row.at.toISOString(),
    detail: parseJson(row.detail),
  }));
  return pageOf(items, limit, ({ id }) => id);
}
