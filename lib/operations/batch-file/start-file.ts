import { setImmediate } from 'node:timers/promises';
import type { FilePreview, FileQuery } from '@/lib/contracts/triggers';
import { Problem, type Issue } from '@/lib/core/problem';
import { recordAudit } from '@/lib/db/audit';
import { findByKeys, insertRuns } from '@/lib/db/engine/insert-runs';
import type { Context } from '../context';
import { routeRun, withFreshRouting, type RoutedRun } from '../runs/route-run';
import { liveGraph } from '../workflows/live-graph';
import { readBatchFile } from './read-batch-file';
import { keysOf } from './row-keys';

const SAMPLE_ROWS = 5;
const ISSUES_SHOWN = 100;
/** The engine shares this thread. */
const ROWS_BETWEEN_PAUSES = 500;

/** What the preview shows and Start does, so that the two cannot differ. */
async function planFile(context: Context, query: FileQuery, bytes: Uint8Array) {
  const { catalog } = context;
  const { workflow, format, keyColumn } = query;
  // A promotion from here on must make the plan stale, or two uploads could each miss the other's keys.
  const { epoch } = await catalog.routing(workflow);
  const { inputSchema } = await liveGraph(catalog, workflow);
  const file = await readBatchFile(bytes, { format, inputSchema, keyColumn });
  const keys = await keysOf(context, file, query);
  const runs: RoutedRun[] = [];
  const issues: Issue[] = [];
  for (const [index, { place, input, issues: found }] of file.rows.entries()) {
    if (index % ROWS_BETWEEN_PAUSES === 0) await setImmediate();
    try {
      const request = { workflow, trigger: 'file', input, key: keys[index] };
      if (!found.length) runs.push({ ...(await routeRun(catalog, request, [])), epoch });
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      found.push(...error.issues.map(({ path, message }) => ({ path: path.replace(/^\./, ''), message })));
    }
    for (const { path, message } of found) issues.push({ path: path ? `${place}, ${path}` : place, message });
  }
  return { ...file, runs, issues };
}

export async function previewFile(
  context: Context,
  query: FileQuery,
  bytes: Uint8Array,
): Promise<FilePreview> {
  const { format, columns, rows, runs, issues } = await planFile(context, query, bytes);
  return {
    format,
    columns,
    total: rows.length,
    known: (await findByKeys(context.db, runs)).size,
    invalid: rows.length - runs.length,
    issues: issues.slice(0, ISSUES_SHOWN),
    sample: rows.slice(0, SAMPLE_ROWS).map(({ place, input }) => ({ place, input })),
  };
}

export function startFile(context: Context, query: FileQuery, bytes: Uint8Array, actor: string) {
  const { catalog, db, engine } = context;
  db.requireSpace();
  return withFreshRouting(catalog, async () => {
    const { runs, issues } = await planFile(context, query, bytes);
    if (issues.length) throw Problem.of(issues);
    const outcome = await db.transaction(async (sql) => {
      const ids = await insertRuns(sql, runs);
      const started = runs.filter(({ id }, index) => id === ids[index]).length;
      const counts = { started, known: runs.length - started };
      if (started)
        await recordAudit(sql, { actor, action: 'file.start', subject: query.workflow, detail: counts });
      return { ids, ...counts };
    });
    engine.wake();
    return outcome;
  });
}
