import type { Run } from '@/lib/contracts/runs';
import { Problem } from '@/lib/core/problem';
import { readByKeys } from '@/lib/db/runs/read-by-keys';
import type { Context } from '../context';
import { getRun } from './get-run';
import { type RoutedRun, routeRun, type RunRequest, withFreshRouting } from './route-run';

async function findKnown(context: Context, { workflow, key }: RunRequest, waitMs: number) {
  const id = key && (await readByKeys(context.db, workflow, [key], 'id')).get(key);
  if (!id) return undefined;
  const run = await getRun(context, id);
  if (run.status !== 'RUNNING' || waitMs === 0) return { run, created: false };
  await context.engine.waitForEnd(id, waitMs);
  return { run: await getRun(context, id), created: false };
}

/** `created` is false when the key was known; `run` is then the one that has it. */
export function startRun(
  context: Context,
  request: RunRequest,
  waitMs = 0,
): Promise<{ run: Run; created: boolean }> {
  const { catalog, db, engine } = context;
  db.requireSpace();
  return withFreshRouting(catalog, async () => {
    let routed: RoutedRun;
    try {
      routed = await routeRun(catalog, request);
    } catch (error) {
      // The schema may have become stricter since this request was first sent.
      const known = error instanceof Problem && (await findKnown(context, request, waitMs));
      if (known) return known;
      throw error;
    }
    const outcome = await engine.start(routed, waitMs);
    if (typeof outcome === 'object') return { run: outcome, created: true };
    const known = outcome !== 'stored' && (await findKnown(context, request, waitMs));
    return known || { run: await getRun(context, routed.id), created: outcome === 'stored' };
  });
}
