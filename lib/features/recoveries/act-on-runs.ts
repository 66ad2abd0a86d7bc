import { clock } from '@/lib/core/clock';
import { groupBy } from '@/lib/core/group-by';
import { Problem } from '@/lib/core/problem';
import { rulesOf, runActionOf, type SkipReason } from '@/lib/core/recovery';
import type { RunAction } from '@/lib/core/run-actions';
import type { Sql } from '@/lib/db/database';
import { insertRuns, type NewRun } from '@/lib/engine/commits/insert-runs';
import { postCancels, resumeRuns } from '@/lib/engine/mail/mail';
import { abandonRuns } from '@/lib/engine/tree/abandon';
import { lockTreesOf } from '@/lib/engine/tree/lock';
import { queueForSlots } from '@/lib/engine/tree/loop-slots';
import type { Context } from '@/lib/features/context';
import {
  awaitDescendants,
  type JudgedRun,
  linkSuccessors,
  lockAndJudge,
  setItemState,
} from './queries/items';
import type { Job } from './queries/jobs';
import { skipOvertakenItems } from './queries/overtaken';
import { findOutputFault } from './resolve-output';
import { abandonDescendants, type Top } from './tree/abandonments';
import { retireRuns } from './tree/retire';

/** One transaction of a recovery. */
interface Turn {
  context: Context;
  sql: Sql;
  job: Job;
  /** For Start over: each run's new run, or why it cannot have one. */
  successors?: Map<string, NewRun | Problem>;
}

const idsOf = (runs: { id: string }[]) => runs.map(({ id }) => id);

const resumeWith =
  (type: 'retry' | 'undo') =>
  ({ sql, job }: Turn, ids: string[], at: number) =>
    resumeRuns(sql, ids, { type, at, allowRepeat: job.request.allowRepeat });

/** What each action does besides what ACTION_RULES says. */
const BEGIN: Record<RunAction, (turn: Turn, ids: string[], at: number) => Promise<void>> = {
  retry: resumeWith('retry'),
  undo: resumeWith('undo'),
  continue: ({ context, sql, job: { request } }, ids, at) => {
    const mail = { type: 'resolve', at, step: request.vertex, output: request.output ?? null } as const;
    return resumeRuns(sql, ids, context.catalog.newVault().seal(mail));
  },
  close: async () => {},
  async start_over({ sql, job, successors }, ids) {
    const runs = ids.map((id) => successors?.get(id) as NewRun);
    await insertRuns(sql, runs);
    await linkSuccessors(sql, job.id, ids);
    await queueForSlots(sql, idsOf(runs.filter(({ links }) => links?.parentId)));
  },
  async cancel({ sql }, ids, at) {
    await abandonRuns(sql, ids);
    await postCancels(sql, ids, { type: 'cancel', at });
  },
};

/** What SQL cannot tell. Children are abandoned for good, so their parent's output is tried first. */
async function skipReasonOf(turn: Turn, run: JudgedRun): Promise<SkipReason | null> {
  const { context, sql, job, successors } = turn;
  if (run.skipReason) return run.skipReason;
  if (successors?.get(run.id) instanceof Problem) return 'invalid_input';
  const passesLoop = run.leadsTree && rulesOf(job.request).abandons === 'loop';
  return passesLoop && (await findOutputFault(context, sql, job.request, run.id)) ? 'invalid_output' : null;
}

/** Does to the runs and their descendants what ACTION_RULES says. Answers with the number that it set going. */
async function apply(turn: Turn, runs: JudgedRun[]): Promise<number> {
  const { sql, job, successors } = turn;
  const rules = rulesOf(job.request);
  const at = clock.now();
  const topOf = ({ id, failedVertex }: JudgedRun): Top => ({
    id,
    loop: rules.abandons === 'loop' ? (job.request.vertex ?? failedVertex ?? undefined) : undefined,
    successor: (successors?.get(id) as NewRun | undefined)?.id,
  });
  if (rules.retiresAs) await retireRuns(sql, runs.map(topOf), rules.retiresAs);

  const parents = runs.filter(({ leadsTree }) => leadsTree);
  if (parents.length > 0) await abandonDescendants(sql, job.id, parents.map(topOf));
  const waitsForTree = rules.brings === 'all' && parents.length > 0;
  if (waitsForTree) {
    await abandonRuns(sql, idsOf(parents));
    await awaitDescendants(sql, job.id, idsOf(parents));
  }

  const ids = idsOf(waitsForTree ? runs.filter(({ leadsTree }) => !leadsTree) : runs);
  if (ids.length > 0) {
    await BEGIN[runActionOf(job.request)](turn, ids, at);
    await setItemState(sql, job.id, ids, rules.retiresAs && !rules.sends ? 'succeeded' : 'issued');
  }
  await skipOvertakenItems(sql, idsOf(runs), job.id);
  return ids.length;
}

/** Gives these runs their turn, under the locks of their trees. Answers with the number that it set going. */
export async function actOnRuns(turn: Turn, ids: string[]): Promise<number> {
  const { sql, job } = turn;
  const { sends, abandons } = rulesOf(job.request);
  await lockTreesOf(sql, ids);
  let acted = 0;
  for (let left = ids; left.length > 0;) {
    const judged = await lockAndJudge(sql, job.id, job.request, left);
    for (const run of judged) run.skipReason = await skipReasonOf(turn, run);
    const byReason = groupBy(judged, ({ skipReason }) => skipReason);
    for (const [reason, runs] of byReason)
      if (reason) await setItemState(sql, job.id, idsOf(runs), 'skipped', reason);

    // A run may abandon others of this turn, which must then not be set going. So those are judged again after it.
    const eligible = byReason.get(null) ?? [];
    const parents = sends && abandons !== 'none' ? eligible.filter(({ leadsTree }) => leadsTree) : [];
    const outermost = Math.min(...parents.map(({ depth }) => depth));
    acted += await apply(
      turn,
      eligible.filter(({ depth }) => depth <= outermost),
    );
    left = idsOf(eligible.filter(({ depth }) => depth > outermost));
  }
  return acted;
}
