import type { RecoveryRequest } from '@/lib/contracts/recoveries';
import { clock } from '@/lib/core/clock';
import { ExpressionError } from '@/lib/core/expression/compiler';
import { compileTemplate } from '@/lib/core/expression/create-compiler';
import { idsOf } from '@/lib/core/id';
import { type Json, stringifyJson } from '@/lib/core/json';
import { LIMITS, MIB } from '@/lib/core/limits';
import { refuseMasks } from '@/lib/core/masking/edited-input';
import { Problem } from '@/lib/core/problem';
import { bind } from '@/lib/db/bind';
import type { Sql } from '@/lib/db/database';
import { loadRuns } from '@/lib/engine/claims/load-runs';
import { resumeRuns } from '@/lib/engine/mail/post';
import { openRun } from '@/lib/engine/runs/open-run';
import { abandonDescendants } from '@/lib/engine/tree/abandon';
import { loadOutputs } from '@/lib/engine/values/load-values';
import type { Context } from '@/lib/features/context';
import { applyEvent } from '@/lib/run/apply-event';
import { scopeOf } from '@/lib/run/facts';
import { compileOutputTemplate } from '@/lib/run/graph/output-reads';
import { emptyRunState } from '@/lib/run/state';
import type { ActionRules, SkipRule } from './action';
import { NOT_RESUMABLE, parentsAmong, remainingSteps } from './shared-rules';

/** The step to resolve has children. `vertex` is the parameter that names it, and may be null. */
const resolvesLoop = (vertex: string) => `(select true from run
  where parent_id = r.id and parent_vertex = coalesce(${vertex}::text, r.failed_vertices[1]) limit 1) is not null`;

/** One output stands for one step. */
const stepIsUnclear = (vertex?: string): SkipRule =>
  vertex === undefined
    ? { reason: 'several_failures', when: 'cardinality(r.failed_vertices) > 1' }
    : { reason: 'other_vertex', when: (values) => `${bind(values, vertex)} <> all(r.failed_vertices)` };

/**
 * Why `output` cannot be filled for this run, if it cannot. The engine fills it when it reads the mail, and fails the
 * step if it must. A loop's children have been abandoned for good by then, so a loop's output is tried here first.
 */
async function findOutputFault({ catalog }: Context, sql: Sql, output: Json, id: string) {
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

/** Resolve's `continue`: the failed step counts as done with the operator's `output`, and the run goes on. */
export const continuePast = ({
  runIds,
  vertex,
  output = null,
  allowRepeat,
}: RecoveryRequest): ActionRules => ({
  async check(context) {
    refuseMasks(output, 'output');
    compileTemplate(output, 'output');
    if (runIds?.length !== 1) return;
    const [loop] = await context.db.query<{ id: string }>(
      `select id from run r where id = $1 and status = 'FAILED' and ${resolvesLoop('$2')}`,
      [runIds[0], vertex ?? null],
    );
    const fault = loop && (await findOutputFault(context, context.db, output, loop.id));
    if (fault) throw new Problem(400, fault);
  },
  skips: [
    ...NOT_RESUMABLE,
    // The steps after the failed one may have been sent since the backup.
    { reason: 'could_repeat_write', when: 'r.restored', unless: allowRepeat },
    stepIsUnclear(vertex),
  ],
  lastCheck: async ({ context, sql }, { id, abandonsChildren }) =>
    abandonsChildren && (await findOutputFault(context, sql, output, id)) ? 'invalid_output' : null,
  abandons: { when: (values) => resolvesLoop(bind(values, vertex ?? null)), closesRedAs: 'RESOLVED' },
  waitsForChildren: true,
  async apply({ context, sql, recoveryId }, runs) {
    const loops = parentsAmong(runs).map(({ id, failedVertex }) => ({ id, loop: vertex ?? failedVertex }));
    await abandonDescendants(sql, recoveryId, loops);
    const mail = { type: 'resolve', at: clock.now(), step: vertex, output } as const;
    await resumeRuns(sql, idsOf(runs), context.catalog.newVault().seal(mail));
  },
  sends: true,
  preview: {
    dueSteps: (group, graph) => remainingSteps(group, graph, vertex ?? group.failedVertices?.[0]),
    repeatedWrites: ({ restored, writes }) => (restored ? writes : null),
  },
});
