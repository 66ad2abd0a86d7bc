import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { Problem } from '@/lib/core/problem';
import { turns } from '@/lib/core/turns';
import { type RoutedRun, routeRun } from '@/lib/engine/catalog/route-run';
import { linksOf } from '@/lib/engine/claims/load-runs';
import type { Context } from '@/lib/features/context';
import { compileNewStart } from './new-start';
import { readOldRuns } from './queries/items';
import { listEligibleRuns } from './queries/preview';

/** Each costs an expression and a schema check, and the console previews as the operator types. */
const MOST_INPUTS_TRIED = 1000;

/** The new run for each of the first of `ids`, or why it cannot have one. */
export async function routeSuccessors(
  { db, catalog }: Context,
  request: RecoveryRequest,
  ids: string[],
): Promise<Map<string, RoutedRun | Problem>> {
  const newStart = compileNewStart(request);
  const successors = new Map<string, RoutedRun | Problem>();
  const pace = turns.pacer('recoveries');
  for (const old of await readOldRuns(db, ids)) {
    await pace();
    try {
      const run = await routeRun(catalog, {
        workflow: old.workflow,
        version: request.version ?? 'live',
        trigger: 'start_over',
        ...newStart(catalog, old),
        links: { ...linksOf(old), supersedes: old.id },
      });
      successors.set(old.id, run);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      successors.set(old.id, error);
    }
  }
  return successors;
}

/** Tries the first of the runs that a Start over would act on, and gives those that could have no new run. */
export async function tryInputs(context: Context, request: RecoveryRequest) {
  const runs = await listEligibleRuns(context.db.reports, request, MOST_INPUTS_TRIED);
  const successors = await routeSuccessors(
    context,
    request,
    runs.map(({ id }) => id),
  );
  const refusals = runs.flatMap(({ id: runId, workflow }) => {
    const successor = successors.get(runId);
    return successor instanceof Problem ? { runId, workflow, message: successor.message } : [];
  });
  return { refusals, accepted: successors.size - refusals.length };
}
