import type { AuditEntry } from '@/lib/contracts/audit';
import { parseJson } from '@/lib/core/json';
import type { Context } from '@/lib/features/context';
import { pageOf } from '@/lib/features/page-of';
import { searchAudit } from './search-audit';

export async function listAudit(
  { db }: Pick<Context, 'db'>,
  { limit, cursor, q }: { limit: number; cursor?: string; q?: string },
): Promise<{ items: AuditEntry[]; nextCursor: string | null }> {
  const take = limit + 1;
  const id = q
    ? { in: await searchAudit(db.reports, q, take, cursor) }
    : cursor
      ? { lt: BigInt(cursor) }
      : {};
  const rows = await db.reports.prisma.audit.findMany({ where: { id }, orderBy: { id: 'desc' }, take });
  const items = rows.map((row) => ({
    ...row,
    id: String(row.id),
    at: row.at.toISOString(),
    detail: parseJson(row.detail),
  }));
  return pageOf(items, limit, ({ id }) => id);
}
