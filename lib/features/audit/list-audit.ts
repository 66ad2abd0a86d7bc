import { parseJson } from '@/lib/core/json';
import type { Context } from '@/lib/features/context';
import { withIsoTimes } from '@/lib/features/iso-times';
import { pageOf, type PageQuery } from '@/lib/features/page-of';
import { searchAudit } from './search-audit';

export async function listAudit({ db }: Context, { limit, cursor, q }: PageQuery & { q?: string }) {
  const take = limit + 1;
  const id = q
    ? { in: await searchAudit(db.reports, q, take, cursor) }
    : cursor
      ? { lt: BigInt(cursor) }
      : {};
  const rows = await db.reports.prisma.audit.findMany({ where: { id }, orderBy: { id: 'desc' }, take });
  const items = rows.map((row) => ({
    ...withIsoTimes(row),
    id: String(row.id),
    detail: parseJson(row.detail),
  }));
  return pageOf(items, limit, ({ id }) => id);
}
