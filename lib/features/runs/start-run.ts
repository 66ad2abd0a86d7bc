import type { Run } from '@/lib/contracts/runs';
import { canonicalJson } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import { type RoutedRun, routeRun, type RunRequest, withFreshRouting } from '@/lib/engine/catalog/route-run';
import { insertRuns } from '@/lib/engine/commits/insert-runs';
import { readInputsByKeys } from '@/lib/engine/runs/open-run';
import { readIdsByKeys } from '@/lib/engine/runs/read-by-keys';
import { recordAudit } from '@/lib/features/audit';
import type { Context } from '@/lib/features/context';
import { auditName } from './audit-name';
import { getRun } from './get-run';

async function getRunWhenEnded(context: Context, id: string, waitMs: number): Promise<Run> {
  const run = await getRun(context, id);
  if (run.status !== 'RUNNING' || waitMs === 0) return run;
  await context.engine.waitForEnd(id, waitMs);
  return getRun(context, id);
}

async function findKnown(context: Context, { workflow, key }: RunRequest, waitMs: number) {
  const id = key && (await readIdsByKeys(context.db, workflow, [key])).get(key);
  return id ? { run: await getRunWhenEnded(context, id, waitMs), created: false } : undefined;
}

/** Slower than the engine's group commit, which cannot store an idempotency key or an audit entry with the run. */
async function startInTransaction(context: Context, routed: RoutedRun, waitMs: number, actor?: string) {
  const { id, created } = await context.db.transaction(async (sql) => {
    const [id = routed.id] = await insertRuns(sql, [routed]);
    const created = id === routed.id;
    if (created && actor !== undefined) {
      const { workflow, version, key } = routed;
      const entry = { subject: id, subjectName: auditName(routed), detail: { workflow, version, key } };
      await recordAudit(sql, { actor, action: 'run.start', ...entry });
    }
    return { id, created };
  });
  context.engine.wake();
  return { run: await getRunWhenEnded(context, id, waitMs), created };
}

/** Whether the run that has the request's key was started with the request's input. It compares the real values. */
export async function hasSameInput({ db, catalog }: Context, { workflow, key = '', input }: RunRequest) {
  const known = (await readInputsByKeys(db, catalog, workflow, [key])).get(key);
  return known !== undefined && canonicalJson(known) === canonicalJson(input);
}

/**
 * `created` is false when the key was known; `run` is then the one that has it. With `actor`, the start goes into the
 * audit log.
 */
export function startRun(
  context: Context,
  request: RunRequest,
  waitMs = 0,
  actor?: string,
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
    if (context.idempotency || actor !== undefined) return startInTransaction(context, routed, waitMs, actor);
    const outcome = await engine.start(routed, waitMs);
    if (typeof outcome === 'object') return { run: outcome, created: true };
    const known = outcome !== 'stored' && (await findKnown(context, request, waitMs));
    return known || { run: await getRun(context, routed.id), created: outcome === 'stored' };
  });
}
