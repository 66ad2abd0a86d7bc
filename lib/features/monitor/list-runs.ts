import type { RunSummary } from '@/lib/contracts/runs';
import { stringifyJson } from '@/lib/core/json';
import type { RunFilter } from '@/lib/core/run-filter';
import { shorten } from '@/lib/core/words';
import type { Context } from '@/lib/features/context';
import { toRunSummary } from '@/lib/features/runs';
import { findRunIds } from './queries/find-run-ids';
import { BRIEF_CHARACTERS, readSummaries } from './queries/read-summaries';

function withBriefError(run: RunSummary): RunSummary {
  if (!run.error?.body) return run;
  const body = typeof run.error.body === 'string' ? run.error.body : stringifyJson(run.error.body);
  if (body.length <= BRIEF_CHARACTERS) return run;
  return { ...run, error: { ...run.error, body: shorten(body, BRIEF_CHARACTERS) } };
}

/** A page ends before `limit` when its payloads are large. */
export async function listRuns(
  { db }: Pick<Context, 'db'>,
  { limit, cursor, brief, ...filter }: RunFilter & { limit: number; cursor?: string; brief?: boolean },
): Promise<{ items: RunSummary[]; nextCursor: string | null }> {
  const ids = await findRunIds(db.reports, filter, limit + 1, cursor?.toLowerCase());
  const { rows, used } = await readSummaries(db.reports, ids.slice(0, limit), filter, brief);
  return {
    items: rows.map((row) => (brief ? withBriefError(toRunSummary(row)) : toRunSummary(row))),
    nextCursor: used < ids.length ? ids[used - 1]! : null,
  };
}
