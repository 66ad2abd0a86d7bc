import type { Incident } from '@/lib/contracts/monitor';
import { EFFECTS } from '@/lib/core/failure';
import { groupBy } from '@/lib/core/group-by';
import { countRunsBy } from '@/lib/db/monitor/count-runs';
import { readIncidentHistories } from '@/lib/db/monitor/read-incidents';
import { parseFailure } from '@/lib/db/runs/summary';
import type { Context } from '../context';
import { sumBy, totals } from './sums';

/** Largest first. The cursor is a place in that order. */
export async function listIncidents(
  { db }: Pick<Context, 'db'>,
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<{ items: Incident[]; nextCursor: string | null }> {
  const failures = await countRunsBy(db.reports, { status: ['FAILED'] }, ['incident', 'workflow', 'effect']);
  const cellsOf = groupBy(failures, (cell) => cell.incident);
  const sizes = sumBy(failures, 'incident');
  const start = Number(cursor ?? 0);
  const page = sizes.slice(start, start + limit);
  const histories = await readIncidentHistories(
    db.reports,
    page.map(({ value }) => value),
  );
  const historyOf = new Map(histories.map((history) => [history.id, history]));

  const items = page.flatMap(({ value: id, count }): Incident[] => {
    const history = historyOf.get(id);
    if (!history) return [];
    const cells = cellsOf.get(id) ?? [];
    const { kind, destination = null, vertex, httpStatus = null, message } = parseFailure(history.error);
    return [
      {
        id,
        kind,
        destination,
        vertex,
        httpStatus,
        message,
        count,
        effects: totals(EFFECTS, sumBy(cells, 'effect')),
        doubtful: history.doubtful,
        workflows: sumBy(cells, 'workflow'),
        firstSeen: history.firstSeen.toISOString(),
        lastSeen: history.lastSeen.toISOString(),
        sparkline: history.sparkline,
        succeededSince: history.succeededSince?.toISOString() ?? null,
      },
    ];
  });
  return { items, nextCursor: start + limit < sizes.length ? String(start + limit) : null };
}
