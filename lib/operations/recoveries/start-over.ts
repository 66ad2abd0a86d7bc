import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { ExpressionError, type Scope } from '@/lib/core/expression/compiler';
import { compileTemplate } from '@/lib/core/expression/create-compiler';
import type { Json } from '@/lib/core/json';
import { Problem } from '@/lib/core/problem';
import type { NewRun } from '@/lib/db/engine/insert-runs';
import { factsOf, linksOf } from '@/lib/db/engine/load-runs';
import { readOldRuns } from '@/lib/db/recoveries/items';
import { listEligibleRuns } from '@/lib/db/recoveries/preview';
import { scopeOf } from '@/lib/core/run/facts';
import type { Context } from '../context';
import { routeRun } from '../runs/route-run';

/** Each costs an expression and a schema check, and the console previews as the operator types. */
const MOST_INPUTS_TRIED = 1000;

/** One run's edited input is data, in which `{{` is text. For many, only a template keeps them apart. */
export function compileNewInput({ input, runIds }: RecoveryRequest): (scope: Scope) => Json {
  if (input === undefined) return (scope) => scope.input;
  return runIds?.length === 1 ? () => input : compileTemplate(input, 'input');
}

/** The new run for each of the first of `ids`, or why it cannot have one. */
export async function routeSuccessors(
  { db, catalog }: Context,
  request: RecoveryRequest,
  ids: string[],
): Promise<Map<string, NewRun | Problem>> {
  const newInput = compileNewInput(request);
  const successors = new Map<string, NewRun | Problem>();
  for (const old of await readOldRuns(db, ids)) {
    const facts = factsOf(old);
    try {
      const run = await routeRun(catalog, {
        workflow: old.workflow,
        version: request.version ?? 'live',
        trigger: 'start_over',
        input: newInput(scopeOf(facts, {}, catalog.settings.vars)),
        item: facts.item,
        links: { ...linksOf(old), supersedes: old.id },
      });
      successors.set(old.id, run);
    } catch (error) {
      if (!(error instanceof Problem || error instanceof ExpressionError)) throw error;
      successors.set(old.id, error instanceof Problem ? error : new Problem(400, error.message));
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
