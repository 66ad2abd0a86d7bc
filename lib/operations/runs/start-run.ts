import type { Run } from '@/lib/contracts/runs';
import { findByKeys } from '@/lib/db/engine/insert-runs';
import type { Context } from '../context';
import { getRun } from './get-run';
import { routeRun, type RunRequest, withFreshRouting } from './route-run';

/** `created` is false when the key was known; `run` is then the one that has it. */
export function startRun(
  context: Context,
  request: RunRequest,
  waitMs = 0,
): Promise<{ run: Run; created: boolean }> {
  const { catalog, db, engine } = context;
  db.requireSpace();
  return withFreshRouting(catalog, async () => {
    const routed = await routeRun(catalog, request);
    const outcome = await engine.start(routed, waitMs);
    if (typeof outcome === 'object') return { run: outcome, created: true };
    if (outcome === 'stored') return { run: await getRun(context, routed.id), created: true };
    const id = (await findByKeys(db, [routed])).get(routed.id) ?? routed.id;
    const run = await getRun(context, id);
    if (run.status !== 'RUNNING' || waitMs === 0) return { run, created: false };
    await engine.waitForEnd(id, waitMs);
    return { run: await getRun(context, id), created: false };
  });
}
