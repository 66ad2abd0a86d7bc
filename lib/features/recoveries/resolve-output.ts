import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { ExpressionError } from '@/lib/core/expression/compiler';
import { stringifyJson } from '@/lib/core/json';
import { LIMITS, MIB } from '@/lib/core/limits';
import type { Sql } from '@/lib/db/database';
import { loadRuns } from '@/lib/engine/claims/load-runs';
import { openRun } from '@/lib/engine/runs/open-run';
import { loadOutputs } from '@/lib/engine/values/load-values';
import type { Context } from '@/lib/features/context';
import { applyEvent } from '@/lib/run/apply-event';
import { scopeOf } from '@/lib/run/facts';
import { compileOutputTemplate } from '@/lib/run/graph/output-reads';
import { emptyRunState } from '@/lib/run/state';

/** Why a `continue`'s output cannot be filled for this run, if it cannot. */
export async function findOutputFault(
  { catalog }: Context,
  sql: Sql,
  { output = null }: RecoveryRequest,
  id: string,
): Promise<string | undefined> {
  // A loop's journal can be large, and most outputs have nothing to fill.
  const [stored] = stringifyJson(output).includes('{{') ? await loadRuns(sql, [id]) : [];
  if (!stored) return undefined;
  const { facts, journal, vault } = openRun(catalog, stored);
  const state = emptyRunState();
  for (const event of journal.flat()) applyEvent(state, event);
  const { fill, reads } = compileOutputTemplate(output);
  if (!(await loadOutputs({ sql, runId: id, vault }, state, reads, LIMITS.stepReadBytes)))
    return `output reads more than the limit of ${LIMITS.stepReadBytes / MIB} MiB of answers and outputs`;
  try {
    fill(scopeOf(facts, state.outputs, catalog.settings.vars));
    return undefined;
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    return vault.mask.text(error.message);
  }
}
